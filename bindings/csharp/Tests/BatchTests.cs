using MxAutograd.Data;

namespace MxAutograd.Tests;

internal static class BatchTests
{
    public static void EachLoopIsAWholePass()
    {
        using var batches = new Batches([NDArray.Arange(0, 5)], batchSize: 2);
        Expect.Values([0, 1], batches.First()[0]);
        List<Batch> all;
        using (new DisposeScope()) all = [.. batches];
        Expect.Values([0, 1, 2, 3, 4], ND.Concat([.. all.Select(batch => batch[0])], dim: 0));
        Expect.Equal(3, batches.Count);
        Expect.Throws<InvalidOperationException>("Another pass", () => _ = batches.SelectMany(_ => batches).ToList());
        Expect.Equal(3, new Batches([NDArray.Zeros(5)], 8, lastBatch: LastBatch.Pad).Single().Pad);
        Expect.Throws<MxAutogradException>("examples", () => _ = new Batches([Vector(1), Vector(1, 2)], 1));
    }

    public static void ShufflingKeepsExamplesWhole()
    {
        NDArray rows = NDArray.Arange(0, 50, dtype: DType.Int64);
        using var batches = new Batches([rows, -rows], batchSize: 50, shuffle: true, seed: 1);
        using Batch batch = batches.Single();
        var (x, y) = batch;
        Expect.Sequence(batch.Indices, x.ToArray<long>());
        Expect.Sequence(batch.Indices, (-y).ToArray<long>());
        Expect.Sequence(rows.ToArray<long>(), batch.Indices.Order());
        Expect.True(!batches.Single().Indices.SequenceEqual(batch.Indices));
    }

    public static void ReadersTakeTypedParameters() => WithFile(path =>
    {
        File.WriteAllText(path, "1,2\n3,4\n5,6\n7,8\n");
        using var batches = Batches.CSVIter(path, dataShape: 2, batchSize: 2);
        Expect.Values([5, 6, 7, 8], batches.Last()[0]);
        Expect.Throws<ArgumentException>("CSVIter", () => Batches.Open("TSVIter"));
    });
}
