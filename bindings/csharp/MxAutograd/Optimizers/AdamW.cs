namespace MxAutograd;

/// <summary>Adam with decoupled decay: a step also shrinks each parameter by the learning rate times
/// <see cref="Optimizer.WeightDecay"/>, which is 0.01 unless it is set.</summary>
public sealed class AdamW : Adam
{
    /// <inheritdoc/>
    public AdamW(
        IEnumerable<NDArray> parameters,
        double learningRate = 0.001,
        double beta1 = 0.9,
        double beta2 = 0.999,
        double epsilon = 1e-8) : this(ByPosition(parameters), learningRate, beta1, beta2, epsilon) { }

    /// <inheritdoc/>
    public AdamW(
        IReadOnlyDictionary<string, NDArray> parameters,
        double learningRate = 0.001,
        double beta1 = 0.9,
        double beta2 = 0.999,
        double epsilon = 1e-8) : base("adamw", parameters, learningRate, beta1, beta2, epsilon) { }
}
