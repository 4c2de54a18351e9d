namespace MxAutograd;

/// <summary>Gradient descent. <see cref="Optimizer.WeightDecay"/> times a parameter joins its gradient.</summary>
/// <param name="parameters">The arrays to update, by name.</param>
/// <param name="learningRate">The size of a step.</param>
/// <param name="momentum">How much of the last step carries over.</param>
public sealed class Sgd(
    IReadOnlyDictionary<string, NDArray> parameters, double learningRate = 0.01, double momentum = 0)
    : Optimizer("sgd", null, parameters, learningRate, ("momentum", momentum))
{
    /// <summary>The same for a list of arrays.</summary>
    public Sgd(IEnumerable<NDArray> parameters, double learningRate = 0.01, double momentum = 0)
        : this(ByPosition(parameters), learningRate, momentum) { }
}
