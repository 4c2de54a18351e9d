using System.Collections;
using System.Reflection;
using System.Runtime.CompilerServices;

namespace MxAutograd.NN;

// A module as a function of its arrays, which is what the transforms differentiate and map over.
public abstract partial class Module
{
    private bool isTwin;

    /// <summary>A twin that computes with these arrays in place of those that have their names. It shares everything
    /// else with this module, so disposing it does nothing.</summary>
    public Module WithArrays(IEnumerable<KeyValuePair<string, NDArray>> arrays)
    {
        IReadOnlyDictionary<string, NDArray> own = StateDict();
        Dictionary<object, object> replacements = new(ReferenceEqualityComparer.Instance);
        foreach (var (name, array) in arrays)
        {
            NDArray replaced = own.GetValueOrDefault(name)
                ?? throw new ArgumentException($"Expected names from StateDict(), got {name}.", nameof(arrays));
            replacements[replaced] = array;
        }
        return (Module)Replaced(this, replacements)!;
    }

    private static object? Replaced(object? value, Dictionary<object, object> replacements) => value switch
    {
        not null when replacements.TryGetValue(value, out object? replacement) => replacement,
        Module module => module.Twin(replacements),
        _ when value is NDArray || !MembersIn("", value).Any() => value,
        ITuple => Activator.CreateInstance(
            value.GetType(), [.. Items(value).Select(item => Replaced(item, replacements))]),
        _ => ReplacedItems((IEnumerable)value!, replacements),
    };

    private static object ReplacedItems(IEnumerable items, Dictionary<object, object> replacements)
    {
        Type type = items.GetType();

        // A collection expression makes a list that has no public constructor, for a field of an interface's type.
        object? copy = items is Array array ? array.Clone()
            : type.GetConstructor([]) is { } create ? create.Invoke([])
            : type.IsNotPublic && type.GetGenericArguments() is [{ } item]
                ? Activator.CreateInstance(typeof(List<>).MakeGenericType(item))
            : null;
        switch (copy, items)
        {
            case (Array { Rank: 1 } filled, _):
                for (int i = 0; i < filled.Length; i++) filled.SetValue(Replaced(filled.GetValue(i), replacements), i);
                return filled;
            case (IDictionary empty, IDictionary map):
                foreach (object key in map.Keys) empty[key] = Replaced(map[key], replacements);
                return empty;
            case (IList { IsFixedSize: false } empty, _):
                foreach (object? each in items) empty.Add(Replaced(each, replacements));
                return empty;
            default:
                throw new NotSupportedException(
                    $"Expected members in an array, a List or a Dictionary, got a {type.Name}.");
        }
    }

    private Module Twin(Dictionary<object, object> replacements)
    {
        var twin = (Module)MemberwiseClone();
        (replacements[this], twin.isTwin, twin.compiled) = (twin, true, null);
        foreach (FieldInfo field in Fields()) field.SetValue(twin, Replaced(field.GetValue(this), replacements));
        return twin;
    }
}
