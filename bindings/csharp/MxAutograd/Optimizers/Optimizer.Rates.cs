using static MxAutograd.Native;

namespace MxAutograd;

// Schedules and groups. Neither is part of the saved state, and a subclass's own rule can have neither.
public abstract partial class Optimizer
{
    private Schedule? schedule;
    private ParameterGroup[] groups = [];

    /// <summary>A factor for <see cref="LearningRate"/> that follows from <see cref="Steps"/>.</summary>
    public Schedule? Schedule
    {
        get => schedule;
        set
        {
            var (keys, values) = ParameterText.OfGiven(value?.Options ?? []);
            Check(MXAGOptimizerSetSchedule(handle, keys.Length, keys, values));
            schedule = value;
        }
    }

    /// <summary>Settings for the parameters whose names match patterns. Of several that set one, the last counts.
    /// </summary>
    public IReadOnlyList<ParameterGroup> Groups
    {
        get => groups.AsReadOnly();
        set
        {
            ParameterGroup[] given = [.. value];
            Check(MXAGOptimizerSetGroups(
                handle,
                given.Length,
                Array.ConvertAll(given, group => group.Pattern),
                Array.ConvertAll(given, group => group.RateFactor ?? double.NaN),
                Array.ConvertAll(given, group => group.WeightDecay ?? double.NaN)));
            groups = given;
        }
    }

    /// <summary>The learning rate of the next step, with the schedule's factor.</summary>
    public double ScheduledRate
    {
        get
        {
            Check(MXAGOptimizerGetRate(handle, out double rate));
            return rate;
        }
    }
}
