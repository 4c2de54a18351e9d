using static MxAutograd.Native;

namespace MxAutograd.NN;

/// <summary>A saved graph with its parameters, as a module that predicts and can be trained on. It runs compiled, for
/// any number of threads at once.</summary>
public sealed unsafe class Checkpoint : Layer
{
    private Checkpoint((Handle, NDArray[]) loaded) : base(loaded) { }

    /// <summary>Reads PREFIX-symbol.json and PREFIX-0000.params. A loss head such as SoftmaxOutput becomes the function
    /// that it predicts with, so it needs no label.</summary>
    /// <param name="prefix">The start of both paths.</param>
    /// <param name="epoch">The number in the second path.</param>
    /// <param name="inputs">The inputs' names, in order. The default is the variables that the file lacks.</param>
    /// <param name="outputs">Nodes whose results to give, in place of the graph's own.</param>
    public static Checkpoint Open(
        string prefix, int epoch = 0, IEnumerable<string>? inputs = null, IEnumerable<string>? outputs = null)
    {
        string[] taken = [.. inputs ?? []], given = [.. outputs ?? []];
        Check(MXAGModuleLoadCheckpoint(
            prefix, epoch, taken.Length, taken, given.Length, given, out nint module, out int count, out nint* arrays));
        return new(Own(module, arrays, count));
    }

    /// <summary>Runs the graph on named inputs: <c>Call(("input_ids", ids), ("attention_mask", mask))</c>.</summary>
    public Outputs Call(params (string Name, NDArray Array)[] inputs) =>
        new(Run(Array.ConvertAll(inputs, input => input.Name), inputs.Select(input => input.Array)));

    /// <summary>The same from a dictionary.</summary>
    public Outputs Call(IReadOnlyDictionary<string, NDArray> inputs) =>
        Call(inputs.Select(input => (input.Key, input.Value)).ToArray());
}
