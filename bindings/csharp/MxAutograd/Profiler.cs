using static MxAutograd.Native;

namespace MxAutograd;

/// <summary>Times every operator, on all threads, until it is disposed.</summary>
/// <remarks>The process has one set of figures, so profilers do not nest.</remarks>
public sealed unsafe class Profiler : IDisposable
{
    private readonly string? tracePath;
    private bool stopped;

    /// <summary>Clears the figures and starts.</summary>
    /// <param name="tracePath">Where <see cref="Dispose"/> saves a trace, which Perfetto opens.</param>
    public Profiler(string? tracePath = null)
    {
        this.tracePath = tracePath;
        Check(MXAggregateProfileStatsPrint(out _, reset: 1));
        Check(MXSetProfilerState(1));
    }

    /// <summary>The calls and milliseconds of each operator since the latest profiler started, as text.</summary>
    public static string Table()
    {
        Check(MXAggregateProfileStatsPrint(out byte* table, reset: 0));
        return Text(table);
    }

    /// <summary>Stops, and saves the trace if it was given a path.</summary>
    public void Dispose()
    {
        if (stopped) return;
        stopped = true;
        Check(MXSetProfilerState(0));
        if (tracePath is null) return;
        Check(MXSetProfilerConfig(1, ["filename"], [tracePath]));
        Check(MXDumpProfile(finished: 1));
    }
}
