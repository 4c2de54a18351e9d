using static MxAutograd.Native;
using static MxAutograd.Native.AutogradFlags;

namespace MxAutograd;

/// <summary>Holds recording and training modes until it is disposed.</summary>
/// <remarks>Modes flow with the execution context: across <c>await</c>, and into the tasks, threads and parallel loops
/// that start while they hold. Other work on the same threads does not see them.</remarks>
public sealed class AutogradScope : IDisposable
{
    private const AutogradFlags Both = Recording | Training;

    // The library keeps modes by thread. This gives a thread those of whichever context it starts to run.
    private static readonly AsyncLocal<State?> Flow =
        new(change => MXAGAutogradSetMode(Both, change.CurrentValue?.Modes ?? None));

    private readonly AutogradScope? outer = Flow.Value?.Innermost;
    private readonly AutogradFlags changed, before = Modes;

    internal AutogradScope(AutogradFlags changed, AutogradFlags flags)
    {
        this.changed = changed;
        Change(changed, flags, this);
    }

    internal static AutogradFlags Modes => MXAGAutogradSetMode(None, None) & Both;

    /// <summary>Restores the modes, for the caller's flow of control. Tasks that are still running keep theirs.
    /// </summary>
    public void Dispose()
    {
        for (AutogradScope? open = Flow.Value?.Innermost; open is not null; open = open.outer)
        {
            if (open == this) Change(changed, before, outer);
        }
    }

    /// <summary>Changes modes with no scope to restore them.</summary>
    internal static void Change(AutogradFlags mask, AutogradFlags flags) => Change(mask, flags, Flow.Value?.Innermost);

    /// <summary>For a callback, to which the library gives modes of its own: lets them flow to the tasks that
    /// <paramref name="work"/> starts, and leaves the caller's context as it was.</summary>
    internal static T InCallback<T>(Func<T> work)
    {
        State? callers = Flow.Value;
        Change(None, None, null);
        try
        {
            return work();
        }
        finally
        {
            Flow.Value = callers;
        }
    }

    private static void Change(AutogradFlags mask, AutogradFlags flags, AutogradScope? innermost) =>
        Flow.Value = new((Modes & ~mask) | (flags & mask), innermost);

    private sealed record State(AutogradFlags Modes, AutogradScope? Innermost);
}
