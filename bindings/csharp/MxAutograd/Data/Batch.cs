namespace MxAutograd.Data;

/// <summary>Some examples: one array for each that <see cref="Batches"/> was given, or a file's data and labels.
/// </summary>
/// <remarks>The arrays are yours to keep or change. They belong to no <see cref="DisposeScope"/>, because one around
/// the loop would hold every batch of the pass: dispose the batch, or leave it to the garbage collector.</remarks>
public sealed class Batch : IDisposable
{
    private readonly Outputs arrays;

    internal Batch(NDArray[] arrays, long[] indices, int pad) =>
        (this.arrays, Indices, Pad) = (new(arrays), indices, pad);

    /// <summary>All the arrays.</summary>
    public IReadOnlyList<NDArray> Arrays => arrays;

    /// <summary>Each example's row, counted from 0, or the id of a picture's record.</summary>
    public IReadOnlyList<long> Indices { get; }

    /// <summary>How many examples at the end are only there to fill the batch.</summary>
    public int Pad { get; }

    /// <summary>One of the arrays.</summary>
    public NDArray this[int position] => arrays[position];

    /// <summary>Names two arrays.</summary>
    public void Deconstruct(out NDArray data, out NDArray label) => (data, label) = arrays;

    /// <summary>Names three arrays.</summary>
    public void Deconstruct(out NDArray first, out NDArray second, out NDArray third) =>
        (first, second, third) = arrays;

    /// <summary>Frees the arrays.</summary>
    public void Dispose()
    {
        foreach (NDArray array in arrays) array.Dispose();
    }
}
