global using static MxAutograd.Tests.Fixtures;

namespace MxAutograd.Tests;

internal static class Fixtures
{
    internal static NDArray Vector(params float[] values) => NDArray.FromArray(values);

    internal static NDArray Recorded(Func<NDArray> compute)
    {
        using (Autograd.Record()) return compute();
    }

    internal static void OnAnotherThread(Action action) =>
        Task.Factory.StartNew(action, TaskCreationOptions.LongRunning).GetAwaiter().GetResult();

    internal static void WithFile(Action<string> use)
    {
        string path = Path.GetTempFileName();
        try
        {
            use(path);
        }
        finally
        {
            File.Delete(path);
        }
    }

    internal static void InFolder(Action<string> use)
    {
        DirectoryInfo folder = Directory.CreateTempSubdirectory();
        try
        {
            use(folder.FullName);
        }
        finally
        {
            folder.Delete(recursive: true);
        }
    }

    /// <summary>Collects twice, because a finalizer that frees a graph makes garbage of its custom functions.</summary>
    internal static void Collect()
    {
        for (int round = 0; round < 2; round++)
        {
            GC.Collect();
            GC.WaitForPendingFinalizers();
        }
    }
}

internal sealed class Cube : CustomFunction
{
    protected override NDArray[] Forward(NDArray[] inputs, ICollection<NDArray> saved)
    {
        saved.Add(inputs[0]);
        return [inputs[0] * inputs[0] * inputs[0]];
    }

    protected override NDArray?[] Backward(NDArray?[] outputGrads, NDArray[] saved) =>
        [3 * saved[0] * saved[0] * outputGrads[0]!];
}

/// <summary>Gives its inputs in reverse order, with any backward.</summary>
internal sealed class Reversal(Func<NDArray?[], NDArray?[]> backward) : CustomFunction
{
    protected override NDArray[] Forward(NDArray[] inputs, ICollection<NDArray> saved) =>
        [.. Enumerable.Reverse(inputs)];

    protected override NDArray?[] Backward(NDArray?[] outputGrads, NDArray[] saved) => backward(outputGrads);
}
