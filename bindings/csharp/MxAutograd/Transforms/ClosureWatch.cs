using System.Collections;
using System.Reflection;

namespace MxAutograd;

/// <summary>Notices when a variable, field or element through which a jitted function reached an array, a module or an
/// optimizer holds another one, and when a list or dictionary on the way changes size.</summary>
/// <remarks>The library notices only that an array has been freed. After <c>w = w - step</c>, the old array lives until
/// some later collection, and the compiled graph would go on using it.</remarks>
internal sealed class ClosureWatch
{
    private const int MostLinksSearched = 100_000;
    private const BindingFlags Declared = BindingFlags.Public | BindingFlags.NonPublic | BindingFlags.DeclaredOnly;

    // Counts the captures on all threads, so that NoteUse need not read a thread's own variable outside them.
    private static int runningCaptures;

    [ThreadStatic]
    private static HashSet<object>? used;

    private readonly object gate = new();
    private volatile Link[] watched = [];

    internal static void NoteUse(NativeObject array)
    {
        if (runningCaptures != 0) used?.Add(array);
    }

    /// <summary>Runs a function that is being captured, and adds the arrays that it uses to a set.</summary>
    internal static NDArray[] NoteUses(ArrayFunction function, NDArray[] inputs, HashSet<object> arrays)
    {
        (HashSet<object>? outer, used) = (used, arrays);
        Interlocked.Increment(ref runningCaptures);
        try
        {
            NDArray[] results = function(inputs);
            arrays.UnionWith(results ?? []);
            return results!;
        }
        finally
        {
            Interlocked.Decrement(ref runningCaptures);
            used = outer;
        }
    }

    /// <summary>Watches the ways from the function to these arrays. Reading a static field may run its class's
    /// initialiser, whose arrays must last: so call this after the capture, and it uses no dispose scope.</summary>
    internal void Add(ArrayFunction function, HashSet<object> arrays)
    {
        List<Link> links = DisposeScope.Outside(() => LinksTo(arrays, function));
        lock (gate) watched = [.. watched.Concat(links).Distinct()];
    }

    /// <summary>The watch is cleared only after <paramref name="forget"/>, so no thread can run an old graph between
    /// the two.</summary>
    internal void IfChanged<T>(T owner, Action<T> forget)
    {
        if (Array.TrueForAll(watched, static link => link.Holds)) return;
        lock (gate)
        {
            forget(owner);
            watched = [];
        }
    }

    /// <summary>Searches outward from the function, and then keeps the links that lead to a target.</summary>
    private static List<Link> LinksTo(HashSet<object> targets, Delegate function)
    {
        Dictionary<object, List<Link>> arriving = new(ReferenceEqualityComparer.Instance) { [function] = [] };
        Queue<object> pending = new([function]);
        for (int left = MostLinksSearched; pending.TryDequeue(out object? owner);)
        {
            foreach (object place in Places(owner).TakeWhile(_ => --left >= 0))
            {
                if (Read(owner, place) is not { } value || IsPlain(value.GetType())) continue;
                if (arriving.TryAdd(value, [])) pending.Enqueue(value);
                arriving[value].Add(new(owner, place, value));
            }
        }

        List<Link> found = [];
        object[] ends = [.. arriving.Keys.Where(value => value is Optimizer || targets.Contains(value))];
        IEnumerable<NN.Module> modules = ends.Append(function.Target).OfType<NN.Module>();
        pending = new(ends.Concat(modules.SelectMany(module => module.CollectionsAndDelegates())));
        while (pending.TryDequeue(out object? value))
        {
            if (!arriving.Remove(value, out List<Link>? links)) continue;
            found.AddRange(links);
            if (value is ICollection items and not Array && IsCoreCollection(value.GetType()))
            {
                found.Add(new(items, default(Size), items.Count));
            }
            links.ForEach(link => pending.Enqueue(link.Owner));
        }
        return found;
    }

    private static bool IsPlain(Type type) => type.IsPrimitive || type.IsEnum || type == typeof(string);

    /// <summary>The fields, positions or keys at which an object may hold others. For a delegate, those are its target
    /// and the static fields of the class in which it was written.</summary>
    private static IEnumerable<object> Places(object owner) => owner switch
    {
        JitFunction => [nameof(JitFunction.Function)],
        NN.Module module => module.Fields(),
        NativeObject or Optimizer or Array { Rank: > 1 } => [],
        Delegate code => [nameof(code.Target), .. StaticFields(code.Method.DeclaringType)],
        _ when !IsCoreCollection(owner.GetType()) => InstanceFields(owner.GetType()),
        IDictionary map => map.Keys.Cast<object>(),
        IList list when list.Count == 0 || (list[0] is { } first && IsPlain(first.GetType())) => [],
        IList list => Enumerable.Range(0, list.Count).Cast<object>(),
        _ => [],
    };

    private static object? Read(object owner, object place) => (owner, place) switch
    {
        (_, FieldInfo field) => field.GetValue(owner),
        (JitFunction jitted, _) => jitted.Function,
        (Delegate code, _) => code.Target,
        (ICollection items, Size) => items.Count,
        (IDictionary map, _) => map[place],
        (IList list, int position) when position < list.Count => list[position],
        _ => null,
    };

    // Any other collection is searched by its fields, because its indexer could do anything, such as load a file.
    private static bool IsCoreCollection(Type type) => type.Assembly == typeof(object).Assembly
        ? type.IsAssignableTo(typeof(ICollection))
        : IsCoreCollection(type.BaseType!);

    // .NET's own classes lead to the whole runtime, through types, threads and tasks.
    private static bool IsSearched(Type? type) =>
        type is not null && (type.Assembly != typeof(object).Assembly || type.Name.Contains("Tuple`"));

    private static IEnumerable<FieldInfo> InstanceFields(Type? type) => IsSearched(type)
        ? [.. type!.GetFields(Declared | BindingFlags.Instance), .. InstanceFields(type.BaseType)]
        : [];

    private static IEnumerable<FieldInfo> StaticFields(Type? type) =>
        IsSearched(type) && type!.Assembly != typeof(ClosureWatch).Assembly && !type.ContainsGenericParameters
            ? [.. type.GetFields(Declared | BindingFlags.Static), .. StaticFields(type.DeclaringType)]
            : [];

    /// <summary>The place at which a collection holds its count.</summary>
    private readonly record struct Size;

    /// <summary>What one place of an object held at the capture.</summary>
    private sealed record Link(object Owner, object Place, object Value)
    {
        internal bool Holds => Read(Owner, Place) is var now && (Value is ValueType ? Value.Equals(now) : Value == now);

        public bool Equals(Link? other) => Owner == other?.Owner && Place.Equals(other.Place) && Value == other.Value;

        public override int GetHashCode() =>
            HashCode.Combine(ReferenceEqualityComparer.Instance.GetHashCode(Owner), Place);
    }
}
