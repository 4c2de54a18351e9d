using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace MxAutograd;

// Copies to and from .NET's arrays of several dimensions.
public sealed partial class NDArray
{
    /// <summary>Copies values into a new array of their shape and type.</summary>
    public static NDArray FromArray<T>(T[,] values) where T : unmanaged => FromRectangular<T>(values);

    /// <inheritdoc cref="FromArray{T}(T[,])"/>
    public static NDArray FromArray<T>(T[,,] values) where T : unmanaged => FromRectangular<T>(values);

    /// <inheritdoc cref="FromArray{T}(T[,])"/>
    public static NDArray FromArray<T>(T[,,,] values) where T : unmanaged => FromRectangular<T>(values);

    /// <summary>Copies rows of one length, such as those of a <c>float[][]</c>, into a new matrix.</summary>
    public static NDArray FromRows<T>(IEnumerable<T[]> rows) where T : unmanaged
    {
        T[][] all = [.. rows];
        int width = all.FirstOrDefault()?.Length ?? 0;
        var values = new T[checked(all.Length * width)];
        for (int i = 0; i < all.Length; i++)
        {
            if (all[i]?.Length != width)
            {
                throw new ArgumentException(
                    $"Expected {width} values in row {i}, got {all[i]?.Length ?? 0}.", nameof(rows));
            }
            all[i].CopyTo(values, i * width);
        }
        return FromArray(values, all.Length, width);
    }

    /// <summary>A copy of the elements of an array with that many axes. <typeparamref name="T"/> must be their type.
    /// </summary>
    public T[,] ToArray2D<T>() where T : unmanaged => (T[,])ToRectangular<T>(2);

    /// <inheritdoc cref="ToArray2D"/>
    public T[,,] ToArray3D<T>() where T : unmanaged => (T[,,])ToRectangular<T>(3);

    /// <inheritdoc cref="ToArray2D"/>
    public T[,,,] ToArray4D<T>() where T : unmanaged => (T[,,,])ToRectangular<T>(4);

    /// <summary>A copy of each row of a matrix. <typeparamref name="T"/> must be the type of the elements.</summary>
    public T[][] ToRows<T>() where T : unmanaged
    {
        T[,] matrix = ToArray2D<T>();
        int width = matrix.GetLength(1);
        return [.. Enumerable.Range(0, matrix.GetLength(0))
            .Select(i => ElementsOf<T>(matrix).Slice(i * width, width).ToArray())];
    }

    private static Span<T> ElementsOf<T>(Array values) where T : unmanaged => MemoryMarshal.CreateSpan(
        ref Unsafe.As<byte, T>(ref MemoryMarshal.GetArrayDataReference(values)), values.Length);

    private static NDArray FromRectangular<T>(Array values) where T : unmanaged
    {
        ArgumentNullException.ThrowIfNull(values);
        return FromArray(ElementsOf<T>(values), [.. Enumerable.Range(0, values.Rank).Select(values.GetLongLength)]);
    }

    private Array ToRectangular<T>(int rank) where T : unmanaged
    {
        if (Shape.Count != rank) throw new InvalidOperationException($"Expected an array of {rank} axes, got {Shape}.");
        var values = Array.CreateInstance(typeof(T), (long[])Shape);
        CopyTo(ElementsOf<T>(values));
        return values;
    }
}
