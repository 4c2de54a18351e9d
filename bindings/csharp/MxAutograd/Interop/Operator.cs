using System.Collections.Concurrent;
using System.Runtime.CompilerServices;

namespace MxAutograd;

/// <summary>An operator with its parameters, which the library parses once.</summary>
internal sealed unsafe class Operator : IDisposable
{
    private const int NarrowInputs = 3;
    private readonly string name;
    private readonly nint op;
    private readonly string[] keys, values;
    private Handle? prepared;

    internal Operator(string name) : this(name, []) { }

    /// <summary>A parameter whose value is null keeps its default.</summary>
    internal Operator(string name, IEnumerable<(string Key, object? Value)> parameters)
    {
        this.name = name;
        Native.Check(Native.NNGetOpHandle(name, out op));
        (keys, values) = ParameterText.OfGiven(parameters);
    }

    private Handle Prepared => prepared ?? Prepare();

    public void Dispose() => prepared?.Dispose();

    /// <summary>Runs one of the scalar operators.</summary>
    internal NDArray Call(NDArray x, double scalar)
    {
        ArgumentNullException.ThrowIfNull(x);
        return new(Native.CheckHandle(Native.MXAGScalar(op, x.Handle, scalar)));
    }

    /// <summary>The same with an integer, all of whose bits count.</summary>
    internal NDArray Call(NDArray x, long scalar)
    {
        ArgumentNullException.ThrowIfNull(x);
        return new(Native.CheckHandle(Native.MXAGIntegerScalar(op, x.Handle, scalar)));
    }

    /// <summary>Runs an operator that has one output. Null inputs are left out.</summary>
    internal NDArray Call(ReadOnlySpan<NDArray?> inputs, NDArray? destination = null)
    {
        if (inputs.Length > NarrowInputs) return CallMany(inputs, destination is null ? null : [destination])[0];
        Handle handle = Prepared;
        NDArray? first = inputs.Length > 0 ? inputs[0] : null;
        NDArray? second = inputs.Length > 1 ? inputs[1] : null;
        NDArray? third = inputs.Length > 2 ? inputs[2] : null;
        if (second is null) (second, third) = (third, null);
        nint result = Native.MXAGCall(
            handle.DangerousGetHandle(), first?.Raw ?? 0, second?.Raw ?? 0, third?.Raw ?? 0, destination?.Raw ?? 0);
        GC.KeepAlive(handle);
        GC.KeepAlive(first);
        GC.KeepAlive(second);
        GC.KeepAlive(third);
        Native.CheckHandle(result);
        return destination ?? new(result);
    }

    internal Outputs CallMany(ReadOnlySpan<NDArray?> inputs, IEnumerable<NDArray>? destinations = null) =>
        new(Invoke(&Native.MXAGCallMany, Prepared, inputs.ToArray().OfType<NDArray>(), destinations));

    /// <summary>Makes a call that has the conventions of MXImperativeInvoke.</summary>
    internal static NDArray[] Invoke(
        delegate*<Handle, int, ReadOnlySpan<nint>, ref int, ref nint*, int> call,
        Handle callee,
        IEnumerable<NDArray> args,
        IEnumerable<NDArray>? destinations)
    {
        NDArray[]? given = destinations?.ToArray();
        using HandleList inputs = new(args, nameof(args)), written = new(given ?? [], "out");
        fixed (nint* first = written.Values)
        {
            nint* outputs = first;
            int count = written.Count;
            Native.Check(call(callee, inputs.Count, inputs.Values, ref count, ref outputs));
            return given is { Length: > 0 } ? given : NDArray.OwnAll(outputs, count);
        }
    }

    /// <summary>A node of a graph. Inputs go by name, or with no names by position. Null ones are left out.</summary>
    internal Symbol Compose(Symbol?[] inputs, string[]? inputNames, string? nodeName)
    {
        using var given = new HandleList(inputs.OfType<Symbol>(), nameof(inputs));
        string[]? names = inputNames?.Where((_, position) => inputs[position] is not null).ToArray();
        Native.Check(Native.MXSymbolCreateAtomicSymbol(op, keys.Length, keys, values, out nint atomic));
        var node = new Symbol(atomic);
        nodeName ??= Symbol.UniqueName(name);
        Native.Check(Native.MXSymbolCompose(node.Handle, nodeName, given.Count, names, given.Values));
        return node;
    }

    /// <summary>A node of one of the scalar operators.</summary>
    internal Symbol Compose(Symbol x, double scalar) => WithScalar(x, scalar);

    /// <inheritdoc cref="Compose(Symbol, double)"/>
    internal Symbol Compose(Symbol x, long scalar) => WithScalar(x, scalar);

    // Only NumPy's rules tell 2 from 2.0.
    private Symbol WithScalar(Symbol x, object scalar)
    {
        bool? isInteger = name.StartsWith("_numpy_", StringComparison.Ordinal) ? scalar is long : null;
        return new Operator(name, [("scalar", scalar), ("is_int", isInteger)]).Compose([x], null, null);
    }

    private Handle Prepare()
    {
        Native.Check(Native.MXAGPrepareOp(op, keys.Length, keys, values, out _, out nint made));
        return prepared = new(made, &Native.MXAGFreePreparedOp);
    }
}

/// <summary>An operator, and the tuples of parameters that it has lately been called with.</summary>
internal sealed class Operator<TValues>(string name, params string[] keys)
    where TValues : struct, ITuple, IEquatable<TValues>
{
    private const int Capacity = 256;
    private readonly ConcurrentDictionary<TValues, Entry> entries = new();
    private Entry? latest;

    /// <summary>The operator with its default parameters, for the scalar calls.</summary>
    internal Operator Plain { get; } = new(name);

    internal Operator With(TValues values)
    {
        Entry? entry = latest;
        if (entry is null || !entry.Values.Equals(values))
        {
            latest = entry = entries.TryGetValue(values, out var found) ? found : Add(values);
        }
        return entry.Operator;
    }

    private Entry Add(TValues values)
    {
        // Another thread may be calling an evicted operator, so its finalizer frees it.
        if (entries.Count >= Capacity) entries.Clear();
        return entries[values] = new(values, new(name, keys.Select((key, position) => (key, values[position]))));
    }

    private sealed record Entry(TValues Values, Operator Operator);
}
