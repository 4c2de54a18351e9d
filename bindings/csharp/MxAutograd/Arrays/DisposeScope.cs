namespace MxAutograd;

/// <summary>Disposes every array that is made from now until the scope ends, except those that are kept.</summary>
/// <remarks>Scopes nest, and flow with the execution context: across <c>await</c>, and into the tasks, threads and
/// parallel loops that start inside them. They take nothing from other work on the same threads. The arrays of an
/// <see cref="Executor"/> or an <see cref="Optimizer"/> belong to it, and to no scope.</remarks>
public sealed class DisposeScope : IDisposable
{
    private static readonly AsyncLocal<DisposeScope?> Current = new(change => innermost = change.CurrentValue);

    // Follows Current, which is too slow to read for every array.
    [ThreadStatic]
    private static DisposeScope? innermost;

    private readonly DisposeScope? outer = FirstOpen(innermost);

    // Also the lock: once `ended` is set under it, no thread adds to it.
    private readonly List<NDArray> arrays = [];
    private volatile bool ended;

    /// <summary>Starts a scope.</summary>
    public DisposeScope() => Current.Value = this;

    /// <summary>Takes an array out of every scope, so that it lasts until it is disposed or collected.</summary>
    public static NDArray Exempt(NDArray array)
    {
        array.Scope = null;
        return array;
    }

    /// <summary>Lets an array outlive this scope. It then belongs to the enclosing one, if there is one.</summary>
    public NDArray Keep(NDArray array)
    {
        if (array.Scope == this) Add(Exempt(array), outer);
        return array;
    }

    /// <summary>Disposes the arrays that were not kept. What a task makes later goes to the enclosing scope.</summary>
    public void Dispose()
    {
        lock (arrays)
        {
            if (ended) return;
            ended = true;
        }
        Current.Value = FirstOpen(innermost);
        foreach (NDArray array in arrays)
        {
            if (array.Scope == this) Exempt(array).Dispose();
        }
        arrays.Clear();
    }

    internal static void Adopt(NDArray array) => Add(array, innermost);

    /// <summary>Runs <paramref name="work"/> so that the arrays it makes belong to no scope.</summary>
    internal static T Outside<T>(Func<T> work)
    {
        DisposeScope? callers = Current.Value;
        Current.Value = null;
        try
        {
            return work();
        }
        finally
        {
            Current.Value = callers;
        }
    }

    private static void Add(NDArray array, DisposeScope? scope)
    {
        while (scope is not null && !scope.TryAdd(array)) scope = scope.outer;
    }

    private static DisposeScope? FirstOpen(DisposeScope? scope)
    {
        while (scope is { ended: true }) scope = scope.outer;
        return scope;
    }

    private bool TryAdd(NDArray array)
    {
        lock (arrays)
        {
            if (ended) return false;
            array.Scope = this;
            arrays.Add(array);
            return true;
        }
    }
}
