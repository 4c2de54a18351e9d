using System.Collections;
using static MxAutograd.Native;

namespace MxAutograd.Data;

/// <summary>Batches of examples, from arrays or files. Each <c>foreach</c> is a new pass, and ends any earlier one.
/// </summary>
public sealed partial class Batches : NativeObject, IEnumerable<Batch>
{
    private int passes;

    /// <summary>Goes over the rows of arrays.</summary>
    /// <param name="arrays">Dense or csr arrays with the same number of rows. They may be disposed afterwards.</param>
    /// <param name="batchSize">The rows in a batch.</param>
    /// <param name="shuffle">Whether each pass has a new order.</param>
    /// <param name="seed">Of those orders. By default they follow <see cref="Library.Seed"/>.</param>
    /// <param name="lastBatch">What becomes of a last batch that is not full.</param>
    /// <param name="numParts">Cuts the rows into this many runs.</param>
    /// <param name="partIndex">The run to read.</param>
    public Batches(
        IEnumerable<NDArray> arrays,
        long batchSize,
        bool shuffle = false,
        long? seed = null,
        LastBatch lastBatch = LastBatch.Keep,
        long numParts = 1,
        long partIndex = 0)
        : base(OverArrays(arrays, ("batch_size", batchSize), ("shuffle", shuffle), ("seed", seed),
            ("last_batch", lastBatch), ("num_parts", numParts), ("part_index", partIndex)))
    { }

    private Batches(Handle handle) : base(handle) { }

    /// <summary>How many batches a pass has, or null if that is not known beforehand.</summary>
    public long? Count
    {
        get
        {
            Check(MXAGDataIterGetLength(Handle, out long count));
            return count < 0 ? null : count;
        }
    }

    /// <summary>Opens one of the library's readers of files by its name, with parameters under the library's names.
    /// </summary>
    public static unsafe Batches Open(string kind, params (string Key, object? Value)[] parameters)
    {
        Check(MXListDataIters(out int count, out nint* listed));
        var kinds = new Span<nint>(listed, count).ToArray().ToDictionary(NameOf);
        if (!kinds.TryGetValue(kind, out nint creator))
        {
            throw new ArgumentException($"Expected one of {string.Join(", ", kinds.Keys)}, got {kind}.", nameof(kind));
        }
        var (keys, values) = ParameterText.OfGiven(parameters);
        Check(MXDataIterCreateIter(creator, keys.Length, keys, values, out nint iterator));
        return new(new Handle(iterator, &MXDataIterFree));
    }

    /// <inheritdoc/>
    public IEnumerator<Batch> GetEnumerator()
    {
        int pass = Interlocked.Increment(ref passes);
        Check(MXDataIterBeforeFirst(Handle));
        while (DisposeScope.Outside(Next) is { } batch)
        {
            yield return batch;
            if (pass != passes) throw new InvalidOperationException("Another pass over these batches has begun.");
        }
    }

    IEnumerator IEnumerable.GetEnumerator() => GetEnumerator();

    private static unsafe string NameOf(nint kind)
    {
        Check(MXDataIterGetIterInfo(kind, out byte* name, out _, out _, out _, out _, out _));
        return Text(name);
    }

    private static unsafe Handle OverArrays(IEnumerable<NDArray> arrays, params (string, object?)[] parameters)
    {
        using var list = new HandleList(arrays, nameof(arrays));
        var (keys, values) = ParameterText.OfGiven(parameters);
        Check(MXAGDataIterCreateFromArrays(list.Count, list.Values, keys.Length, keys, values, out nint iterator));
        return new(iterator, &MXDataIterFree);
    }

    private unsafe Batch? Next()
    {
        Check(MXDataIterNext(Handle, out int hasBatch));
        if (hasBatch == 0) return null;
        Check(MXDataIterGetPadNum(Handle, out int pad));
        Check(MXDataIterGetIndex(Handle, out long* first, out long examples));
        long[] indices = new Span<long>(first, checked((int)examples)).ToArray();
        Check(MXAGDataIterGetArrays(Handle, out int count, out nint* arrays));
        return new(NDArray.OwnAll(arrays, count), indices, pad);
    }
}
