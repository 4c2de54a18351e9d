using System.Runtime.InteropServices;
using static MxAutograd.Native;

namespace MxAutograd;

/// <summary>An array of numbers. The operators in <see cref="ND"/> are its methods too.</summary>
public sealed unsafe partial class NDArray : NativeObject
{
    /// <summary>Takes over a handle.</summary>
    internal NDArray(nint handle) : base(new(handle, &MXNDArrayFree))
    {
        DisposeScope.Adopt(this);
        MemoryPressure.NoteArray(Size);
    }

    /// <summary>The size of each axis.</summary>
    public Shape Shape => Shape.Create(Sizes());

    /// <summary>The number of elements.</summary>
    public long Size
    {
        get
        {
            long product = 1;
            foreach (long size in Sizes()) product *= size;
            return product;
        }
    }

    /// <summary>The type of the elements.</summary>
    public DType DType
    {
        get
        {
            Check(MXNDArrayGetDType(Raw, out DType dtype));
            GC.KeepAlive(this);
            return dtype;
        }
    }

    /// <summary>How the elements are held.</summary>
    public StorageType StorageType
    {
        get
        {
            Check(MXNDArrayGetStorageType(Handle, out StorageType storage));
            return storage;
        }
    }

    /// <summary>False until the first call, for an array of a layer that was not told its input's size.</summary>
    internal bool Exists => Enum.IsDefined(StorageType);

    internal DisposeScope? Scope { get; set; }

    /// <summary>Copies values, in row-major order, into a new array of their type. With no shape, it is a vector.
    /// </summary>
    public static NDArray FromArray<T>(ReadOnlySpan<T> values, params long[] shape) where T : unmanaged
    {
        Shape sizes = ShapeFor(values.Length, shape);
        Check(MXNDArrayCreateEx64(
            sizes.AsSpan(), sizes.Count, Context.CpuDeviceType, 0, 0, ElementTypes.Of<T>(), out nint handle));
        var array = new NDArray(handle);
        array.CopyFrom(values);
        return array;
    }

    /// <inheritdoc cref="FromArray{T}(ReadOnlySpan{T}, long[])"/>
    public static NDArray FromArray<T>(Span<T> values, params long[] shape) where T : unmanaged =>
        FromArray((ReadOnlySpan<T>)values, shape);

    /// <inheritdoc cref="FromArray{T}(ReadOnlySpan{T}, long[])"/>
    public static NDArray FromArray<T>(T[] values, params long[] shape) where T : unmanaged =>
        FromArray(new ReadOnlySpan<T>(values ?? throw new ArgumentNullException(nameof(values))), shape);

    /// <summary>A copy of the elements, in row-major order. <typeparamref name="T"/> must be their type.</summary>
    public T[] ToArray<T>() where T : unmanaged
    {
        var values = new T[Size];
        CopyTo(values);
        return values;
    }

    /// <summary>The only element, of whatever type.</summary>
    public double ToScalar()
    {
        if (DType == DType.Float32) return ToScalar<float>();
        using NDArray constant = Detach(), converted = constant.Cast(DType.Float64);
        return converted.ToScalar<double>();
    }

    /// <summary>The only element, exactly. <typeparamref name="T"/> must be its type.</summary>
    public T ToScalar<T>() where T : unmanaged => Size == 1
        ? ToArray<T>()[0]
        : throw new InvalidOperationException($"Expected an array of one element, got {Shape}.");

    /// <summary>Copies the elements to a span of their type and number.</summary>
    public void CopyTo<T>(Span<T> values) where T : unmanaged
    {
        CheckElements<T>(values);
        Check(MXNDArraySyncCopyToCPU(Handle, FirstByte<T>(values), (nuint)values.Length));
    }

    /// <inheritdoc cref="CopyTo{T}(Span{T})"/>
    public void CopyTo<T>(T[] values) where T : unmanaged => CopyTo(values.AsSpan());

    /// <summary>Overwrites the elements from a span of their type and number.</summary>
    public void CopyFrom<T>(ReadOnlySpan<T> values) where T : unmanaged
    {
        CheckElements(values);
        Check(MXNDArraySyncCopyFromCPU(Handle, FirstByte(values), (nuint)values.Length));
    }

    /// <inheritdoc cref="CopyFrom{T}(ReadOnlySpan{T})"/>
    public void CopyFrom<T>(Span<T> values) where T : unmanaged => CopyFrom((ReadOnlySpan<T>)values);

    /// <inheritdoc cref="CopyFrom{T}(ReadOnlySpan{T})"/>
    public void CopyFrom<T>(T[] values) where T : unmanaged => CopyFrom(new ReadOnlySpan<T>(values));

    /// <summary>Overwrites the elements from an array of the same shape, converting their type.</summary>
    public void CopyFrom(NDArray source) => ND.Internal.Copyto(source, this);

    /// <summary>The same values in new storage.</summary>
    public NDArray Copy() => this.Identity();

    /// <summary>A copy that is held in that way. Gradients flow through it. A sparse array has no views.</summary>
    public NDArray ToStorageType(StorageType storage) => this.CastStorage(storage);

    /// <summary>A view with another shape. One size may be -1, for what is left, and 0 keeps a size.</summary>
    public NDArray Reshape(params long[] shape)
    {
        Shape sizes = shape;
        // Outside recording, the library also gives a view of fewer elements.
        Check(MXNDArrayReshape64(Handle, sizes.Count, sizes.AsSpan(), reverse: false, out nint handle));
        var view = new NDArray(handle);
        if (view.Size == Size) return view;
        Shape smaller = view.Shape;
        view.Dispose();
        throw new ArgumentException($"Expected a shape of {Size} elements, got {smaller}.", nameof(shape));
    }

    /// <summary>Wraps a list of new handles that the library has returned.</summary>
    internal static NDArray[] OwnAll(nint* handles, int count) =>
        Array.ConvertAll(new Span<nint>(handles, count).ToArray(), handle => new NDArray(handle));

    /// <summary>Another handle to this array, in no scope, for an object that must not depend on this one.</summary>
    internal NDArray Share()
    {
        Check(MXShallowCopyNDArray(Handle, out nint copy));
        return DisposeScope.Exempt(new(copy));
    }

    private static Shape ShapeFor(int values, long[]? shape)
    {
        Shape sizes = shape is { Length: > 0 } ? shape : [values];
        return sizes.Size == values
            ? sizes
            : throw new ArgumentException($"Expected {sizes.Size} values for {sizes}, got {values}.", nameof(values));
    }

    // Only the address is passed. MemoryMarshal.AsBytes would refuse more than 2 GB.
    private static Span<byte> FirstByte<T>(ReadOnlySpan<T> values) where T : unmanaged => MemoryMarshal.CreateSpan(
        ref System.Runtime.CompilerServices.Unsafe.As<T, byte>(ref MemoryMarshal.GetReference(values)), 0);

    /// <summary>The span lasts until this thread next asks for a shape.</summary>
    private ReadOnlySpan<long> Sizes()
    {
        Check(MXNDArrayGetShapeEx64(Raw, out int rank, out long* sizes));
        GC.KeepAlive(this);
        return new(sizes, Math.Max(rank, 0));
    }

    private void CheckElements<T>(ReadOnlySpan<T> values)
    {
        if (ElementTypes.Of<T>() != DType || values.Length != Size)
        {
            throw new ArgumentException(
                $"Expected {Size} elements of {DType}, got {values.Length} of {ElementTypes.Of<T>()}.");
        }
    }
}
