using System.Buffers;
using static MxAutograd.Native;

namespace MxAutograd;

/// <summary>An array's own elements, in row-major order: see <see cref="NDArray.Borrow{T}"/>.</summary>
/// <remarks>The memory lasts until this object is disposed, even if the array is disposed or collected first. There is
/// no finalizer, since a span does not keep its owner alive: one that is never disposed leaks, and never dangles.
/// </remarks>
/// <typeparam name="T">The type of the elements.</typeparam>
public sealed unsafe class BorrowedElements<T> : MemoryManager<T> where T : unmanaged
{
    private readonly T* first;
    private readonly int length;
    private nint loan;

    internal BorrowedElements(NDArray array, int length)
    {
        Check(MXNDArrayToDLPack(array.Handle, out DLManagedTensor* lent));
        loan = (nint)lent;
        first = (T*)lent->Data;
        this.length = length;
    }

    /// <summary>The elements, to read or write. Do not keep the span beyond <see cref="Dispose()"/>.</summary>
    public Span<T> Span => GetSpan();

    /// <inheritdoc/>
    public override Span<T> GetSpan()
    {
        ObjectDisposedException.ThrowIf(loan == 0, this);
        return new(first, length);
    }

    /// <inheritdoc/>
    public override MemoryHandle Pin(int elementIndex = 0)
    {
        ArgumentOutOfRangeException.ThrowIfGreaterThan((uint)elementIndex, (uint)Span.Length, nameof(elementIndex));
        return new(first + elementIndex);
    }

    /// <summary>Does nothing: the elements never move.</summary>
    public override void Unpin() { }

    /// <summary>Gives the memory back.</summary>
    public void Dispose() => Dispose(true);

    /// <inheritdoc/>
    protected override void Dispose(bool disposing) =>
        Check(MXNDArrayCallDLPackDeleter(Interlocked.Exchange(ref loan, 0)));
}
