using System.Collections;
using System.Reflection;
using System.Runtime.CompilerServices;
using static MxAutograd.Native;

namespace MxAutograd.NN;

// The library names and freezes what is in a module. Fields can change at any time, so they are sent before each use.
public abstract unsafe partial class Module
{
    private const BindingFlags Declared =
        BindingFlags.Public | BindingFlags.NonPublic | BindingFlags.Instance | BindingFlags.DeclaredOnly;

    /// <summary>The parameters of this module and those in it, frozen or not, with names such as "encoder.0.weight".
    /// One that is shared comes once. If a layer's input size is open, they have no shape until a call or a load.
    /// </summary>
    public IReadOnlyDictionary<string, NDArray> Parameters() => Distinct(kind => kind != ArrayKind.State);

    /// <summary>The parameters and the states, such as running means, under all their names. They are the module's own
    /// arrays, not copies.</summary>
    public IReadOnlyDictionary<string, NDArray> StateDict() => Listed(_ => true).ToDictionary();

    /// <summary>Stops the gradients of the parameters whose names match. In the pattern, * stands for any text.
    /// </summary>
    /// <returns>This module.</returns>
    public Module Freeze(string pattern = "*") => SetFrozen(pattern, true);

    /// <summary>Undoes <see cref="Freeze"/>.</summary>
    /// <returns>This module.</returns>
    public Module Unfreeze(string pattern = "*") => SetFrozen(pattern, false);

    /// <summary>The fields of all the classes that derive from this one, in the order of their declarations.</summary>
    internal IEnumerable<FieldInfo> Fields() => FieldsOf(GetType());

    /// <summary>What a compiled call must watch besides the members: the collections in the fields, to which a layer
    /// may be added, and the delegates, which may be layers without arrays.</summary>
    internal IEnumerable<object> CollectionsAndDelegates() =>
        Fields().Where(field => !IsLeftOut(field)).SelectMany(field => CollectionsAndDelegatesIn(field.GetValue(this)));

    /// <summary>The members that the binding's own classes hold.</summary>
    private protected virtual IEnumerable<KeyValuePair<string, NativeObject>> BuiltInMembers() => [];

    private static IEnumerable<FieldInfo> FieldsOf(Type type) => type == typeof(Module)
        ? []
        : FieldsOf(type.BaseType!).Concat(type.GetFields(Declared).OrderBy(field => field.MetadataToken));

    // The compiler calls the field behind a property "<Head>k__BackingField", and a captured parameter's "<head>P".
    private static string NameOf(FieldInfo field) => field.Name.TrimStart('<', '_').Split('>')[0];

    private static bool IsLeftOut(FieldInfo field) => field.IsDefined(typeof(NonSerializedAttribute));

    private static bool MayHoldMembers(Type type) => !type.IsPrimitive && type != typeof(string)
        && (type.IsArray ? MayHoldMembers(type.GetElementType()!)
            : !type.IsGenericType || type.GetGenericArguments().Any(MayHoldMembers));

    private static IEnumerable<KeyValuePair<string, NativeObject>> MembersIn(string name, object? value) => value switch
    {
        Module or NDArray => [new(name, (NativeObject)value)],
        null => [],
        _ when !MayHoldMembers(value.GetType()) => [],
        IDictionary map => map.Keys.Cast<object>().SelectMany(key => MembersIn($"{name}.{key}", map[key])),
        _ => Items(value).SelectMany((item, i) => MembersIn($"{name}.{i}", item)),
    };

    private static IEnumerable<object> CollectionsAndDelegatesIn(object? value) => value switch
    {
        Delegate => [value],
        null => [],
        _ when !MayHoldMembers(value.GetType()) => [],
        IDictionary map => [map, .. map.Values.Cast<object?>().SelectMany(CollectionsAndDelegatesIn)],
        ICollection or ITuple => [value, .. Items(value).SelectMany(CollectionsAndDelegatesIn)],
        _ => [],
    };

    // Not any IEnumerable: going over a lazy one could make new layers each time, or never end.
    private static IEnumerable<object?> Items(object value) => value switch
    {
        ICollection or IReadOnlyCollection<object> => ((IEnumerable)value).Cast<object?>(),
        ITuple tuple => Enumerable.Range(0, tuple.Length).Select(i => tuple[i]),
        _ => [],
    };

    private Dictionary<string, NativeObject> Members() => BuiltInMembers()
        .Concat(Fields()
            .Where(field => field.DeclaringType!.Assembly != typeof(Module).Assembly && !IsLeftOut(field))
            .SelectMany(field => MembersIn(NameOf(field), field.GetValue(this))))
        .ToDictionary();

    /// <summary>Sends the members of the whole tree, children first, and adds its arrays to a table by their handles.
    /// </summary>
    private void SendMembers(Dictionary<nint, NDArray> arrays, HashSet<Module> ancestors)
    {
        if (!ancestors.Add(this))
        {
            throw new InvalidOperationException($"{GetType().Name} contains itself: mark that field [NonSerialized].");
        }
        Dictionary<string, NativeObject> members = Members();
        var (own, children) = (members.Where(m => m.Value is NDArray), members.Where(m => m.Value is Module));
        foreach (var (_, child) in children) ((Module)child).SendMembers(arrays, ancestors);
        foreach (var (_, array) in own) arrays[array.Raw] = (NDArray)array;
        using HandleList held = new(own.Select(m => m.Value), "arrays");
        using HandleList inner = new(children.Select(m => m.Value), "modules");
        Check(MXAGModuleSetMembers(Handle, held.Count, [.. own.Select(m => m.Key)], held.Values,
            inner.Count, [.. children.Select(m => m.Key)], inner.Values));
        ancestors.Remove(this);
    }

    /// <summary>The handle, once the library knows the present members. They live only as long as this object, which
    /// the caller must therefore keep alive.</summary>
    private Handle Synchronized(Dictionary<nint, NDArray>? arrays = null)
    {
        SendMembers(arrays ?? [], new(ReferenceEqualityComparer.Instance));
        return Handle;
    }

    private List<KeyValuePair<string, NDArray>> Listed(Func<ArrayKind, bool> isWanted)
    {
        Dictionary<nint, NDArray> arrays = [];
        Check(MXAGModuleListArrays(
            Synchronized(arrays), out int count, out byte** names, out var kinds, out nint* followed));
        List<KeyValuePair<string, NDArray>> listed = [];
        for (int i = 0; i < count; i++)
        {
            if (isWanted(kinds[i])) listed.Add(new(Text(names[i]), arrays[followed[i]]));
        }
        return listed;
    }

    private Dictionary<string, NDArray> Distinct(Func<ArrayKind, bool> isWanted) =>
        Listed(isWanted).DistinctBy(pair => pair.Value).ToDictionary();

    private Module SetFrozen(string pattern, bool frozen)
    {
        Check(MXAGModuleFreeze(Synchronized(), pattern, frozen));
        return this;
    }
}
