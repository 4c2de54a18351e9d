namespace MxAutograd;

/// <summary>A factor for an <see cref="Optimizer"/>'s learning rate that follows from its count of steps. The factor
/// first rises to 1 in <c>warmupSteps</c> equal steps, and the decay starts after them.</summary>
public sealed class Schedule
{
    private Schedule(string decay, long warmupSteps, params (string, object?)[] options) =>
        Options = [("decay", decay), ("warmup_steps", warmupSteps), .. options];

    internal (string, object?)[] Options { get; }

    /// <summary>Stays at 1.</summary>
    public static Schedule Constant(long warmupSteps) => new("constant", warmupSteps);

    /// <summary>Falls in a line, to reach its final value after the total, which includes the warm-up.</summary>
    public static Schedule Linear(long totalSteps, long warmupSteps = 0, double finalFactor = 0) =>
        new("linear", warmupSteps, ("total_steps", totalSteps), ("final_factor", finalFactor));

    /// <summary>The same along half a cosine wave.</summary>
    public static Schedule Cosine(long totalSteps, long warmupSteps = 0, double finalFactor = 0) =>
        new("cosine", warmupSteps, ("total_steps", totalSteps), ("final_factor", finalFactor));

    /// <summary>Is multiplied by gamma every so many steps.</summary>
    public static Schedule Step(long stepSize, double gamma = 0.1, long warmupSteps = 0) =>
        new("step", warmupSteps, ("step_size", stepSize), ("gamma", gamma));

    /// <summary>Is multiplied by gamma at each of these steps.</summary>
    public static Schedule Milestones(IEnumerable<long> milestones, double gamma = 0.1, long warmupSteps = 0) =>
        new("step", warmupSteps, ("milestones", milestones.ToArray()), ("gamma", gamma));

    /// <summary>Is multiplied by gamma at every step.</summary>
    public static Schedule Exponential(double gamma, long warmupSteps = 0) =>
        new("exponential", warmupSteps, ("gamma", gamma));

    /// <summary>Falls in proportion to one over the square root of the step's number.</summary>
    public static Schedule InverseSqrt(long warmupSteps = 0) => new("inverse_sqrt", warmupSteps);
}
