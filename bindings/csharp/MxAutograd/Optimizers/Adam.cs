namespace MxAutograd;

/// <summary>Adam, with bias correction. <see cref="Optimizer.WeightDecay"/> times a parameter joins its gradient.
/// </summary>
public class Adam : Optimizer
{
    /// <summary>Starts with running averages of zero.</summary>
    /// <param name="parameters">The arrays to update.</param>
    /// <param name="learningRate">The size of a step.</param>
    /// <param name="beta1">The decay of the gradient's running mean, from 0 to below 1.</param>
    /// <param name="beta2">The same for its square.</param>
    /// <param name="epsilon">Keeps the divisor away from zero.</param>
    public Adam(
        IEnumerable<NDArray> parameters,
        double learningRate = 0.001,
        double beta1 = 0.9,
        double beta2 = 0.999,
        double epsilon = 1e-8) : this(ByPosition(parameters), learningRate, beta1, beta2, epsilon) { }

    /// <summary>The same for named arrays, such as a module's.</summary>
    public Adam(
        IReadOnlyDictionary<string, NDArray> parameters,
        double learningRate = 0.001,
        double beta1 = 0.9,
        double beta2 = 0.999,
        double epsilon = 1e-8) : this("adam", parameters, learningRate, beta1, beta2, epsilon) { }

    private protected Adam(
        string rule,
        IReadOnlyDictionary<string, NDArray> parameters,
        double learningRate,
        double beta1,
        double beta2,
        double epsilon)
        : base(rule, null, parameters, learningRate, ("beta1", beta1), ("beta2", beta2), ("epsilon", epsilon)) { }
}
