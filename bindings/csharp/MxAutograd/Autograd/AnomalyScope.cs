namespace MxAutograd;

/// <summary>Until it is disposed, the first operator to produce a NaN or an infinity, forward or backward, throws an
/// <see cref="MxAutogradException"/> that names it.</summary>
/// <remarks>It flows with the execution context, as an <see cref="AutogradScope"/> does.</remarks>
public sealed class AnomalyScope : IDisposable
{
    // The library keeps the mode by thread. This gives a thread that of whichever context it starts to run.
    private static readonly AsyncLocal<AnomalyScope?> Innermost =
        new(change => _ = Native.MXAGSetAnomalyMode(change.CurrentValue is { enabled: true } ? 1 : 0));

    private readonly AnomalyScope? outer = Innermost.Value;
    private readonly bool enabled;

    /// <summary>Turns the checks on, or off within an enclosing scope.</summary>
    public AnomalyScope(bool enabled = true)
    {
        this.enabled = enabled;
        Innermost.Value = this;
    }

    /// <summary>Restores the mode, for the caller's flow of control.</summary>
    public void Dispose()
    {
        for (AnomalyScope? open = Innermost.Value; open is not null; open = open.outer)
        {
            if (open == this) Innermost.Value = outer;
        }
    }
}
