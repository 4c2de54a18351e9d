namespace MxAutograd;

/// <summary>Gradient descent. <see cref="Optimizer.WeightDecay"/> times a parameter joins its gradient.</summary>
/// <param name="parameters">The arrays to update.</param>
/// <param name="learningRate">The size of a step.</param>
/// <param name="momentum">How much of the last step carries over.</param>
public sealed class Sgd(IEnumerable<NDArray> parameters, double learningRate = 0.01, double momentum = 0)
    : Optimizer("sgd", parameters, learningRate, ("momentum", momentum));
