using System.Globalization;
using System.Reflection;

namespace MxAutograd;

/// <summary>How the library spells a member of an enum.</summary>
[AttributeUsage(AttributeTargets.Field)]
internal sealed class SpelledAttribute(string text) : Attribute
{
    internal string Text => text;
}

/// <summary>A parameter whose null means None to the library, rather than its default.</summary>
internal readonly record struct OrNone<T>(T? Value) where T : struct
{
    public override string ToString() => ParameterText.Of(Value);
}

/// <summary>A parameter that compares by its bits, so that 0 and -0 differ.</summary>
internal readonly record struct Exact(long Bits)
{
    public static implicit operator Exact(double value) => new(BitConverter.DoubleToInt64Bits(value));

    public override string ToString() => ParameterText.Of(BitConverter.Int64BitsToDouble(Bits));
}

/// <summary>Writes parameters as the library reads them, in any culture.</summary>
internal static class ParameterText
{
    internal static string Of(object? value) => value switch
    {
        null => "None",
        string text => text,
        double.PositiveInfinity or float.PositiveInfinity => "inf",
        double.NegativeInfinity or float.NegativeInfinity => "-inf",
        double.NaN or float.NaN => "nan",
        DType dtype => dtype.ToString().ToLowerInvariant(),
        Enum choice => SpellingOf(choice),
        System.Collections.IEnumerable list => $"({string.Join(", ", list.Cast<object?>().Select(Of))})",
        _ => Convert.ToString(value, CultureInfo.InvariantCulture) ?? "",
    };

    /// <summary>A parameter whose value is null is left out, and so keeps its default.</summary>
    internal static (string[] Keys, string[] Values) OfGiven(IEnumerable<(string Key, object? Value)> parameters)
    {
        var given = parameters.Where(parameter => parameter.Value is not null).ToArray();
        return (Array.ConvertAll(given, each => each.Key), Array.ConvertAll(given, each => Of(each.Value)));
    }

    internal static string? OfList(Array? list) => list is null ? null : Of(list);

    private static string SpellingOf(Enum choice) =>
        choice.GetType().GetField(choice.ToString())?.GetCustomAttribute<SpelledAttribute>()?.Text ?? choice.ToString();
}
