using static MxAutograd.Native;

namespace MxAutograd;

// For a subclass with its own rule, the library still chooses the parameters that move, and keeps and saves the state.
public abstract unsafe partial class Optimizer
{
    // How many arrays the subclass keeps for each parameter; null if the rule is the library's.
    private readonly int? ownSlots;

    /// <summary>For a rule of your own.</summary>
    /// <param name="parameters">The arrays to update.</param>
    /// <param name="learningRate">The first value of <see cref="LearningRate"/>.</param>
    /// <param name="slots">Names for the arrays, at most 16, that the rule keeps for each parameter.</param>
    protected Optimizer(IEnumerable<NDArray> parameters, double learningRate, params string[] slots)
        : this(ByPosition(parameters), learningRate, slots) { }

    /// <inheritdoc cref="Optimizer(IEnumerable{NDArray}, double, string[])"/>
    protected Optimizer(IReadOnlyDictionary<string, NDArray> parameters, double learningRate, params string[] slots)
        : this("custom", slots, parameters, learningRate) { }

    /// <summary>Moves one parameter in place, for an optimizer with a rule of its own. It is not recorded,
    /// and runs in a <see cref="DisposeScope"/>. Applying <see cref="LearningRate"/> and <see cref="WeightDecay"/> is
    /// up to it.</summary>
    /// <param name="parameter">The array to write to.</param>
    /// <param name="gradient">Its gradient, after <see cref="ClipNorm"/> and <see cref="ClipValue"/>.</param>
    /// <param name="slots">Arrays like the parameter, zeros at first, that last from step to step.</param>
    protected virtual void Update(NDArray parameter, NDArray gradient, IReadOnlyList<NDArray> slots) =>
        throw new NotImplementedException($"{GetType().Name} must override {nameof(Update)}.");

    private void StepWithOwnRule(NDArray[]? gradients)
    {
        if (gradients is not null)
        {
            throw new NotSupportedException("A rule of your own steps from the gradient buffers: write to Grad.");
        }
        Check(MXAGOptimizerBeginStep(handle, out double rescale, out int count, out nint* listed));
        bool complete = false;
        try
        {
            NDArray?[] arrays = Array.ConvertAll(
                new Span<nint>(listed, count).ToArray(), each => each == 0 ? null : new NDArray(each));
            foreach (var (parameter, given) in parameters.Zip(arrays.Chunk(1 + ownSlots!.Value)))
            {
                if (given[0] is not { } gradient) continue;
                using var temporaries = new DisposeScope();
                if (rescale != 1) gradient *= rescale;
                Update(parameter, ClipValue is { } bound ? gradient.Clip(-bound, bound) : gradient, given[1..]!);
            }
            complete = true;
        }
        finally
        {
            Check(MXAGOptimizerEndStep(handle, complete));
        }
    }
}
