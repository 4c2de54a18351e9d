using System.Globalization;
using System.Reflection;

namespace MxAutograd.Tests;

/// <summary>Lists the binding's public API, in the form that tests/project/api_baseline.py reads.</summary>
internal static class PublicApi
{
    private const BindingFlags Everything =
        BindingFlags.Public | BindingFlags.NonPublic | BindingFlags.Instance | BindingFlags.Static;

    internal static int Print()
    {
        Assembly binding = typeof(NDArray).Assembly;
        foreach (Type type in binding.GetExportedTypes())
        {
            for (Type? parent = type.BaseType; parent != null; parent = parent.BaseType)
                if (!type.IsEnum) Console.WriteLine($"{Name(type)}: is-{Name(parent)}");
            foreach (Type contract in type.GetInterfaces().Where(contract => !type.IsEnum && contract.IsVisible))
                Console.WriteLine($"{Name(type)}: is-{Name(contract)}");
            foreach (MemberInfo member in type.GetMembers(Everything))
                if (member.DeclaringType!.Assembly == binding && Describe(member) is string text)
                    Console.WriteLine($"{Name(type)}: {text}");
        }
        return 0;
    }

    // Properties, indexers and operators show as the methods behind them.
    private static string? Describe(MemberInfo member) => member switch
    {
        FieldInfo { IsPublic: true, IsSpecialName: false } field => field.Name,
        MethodBase method when method.IsPublic || (method.IsFamily && !method.DeclaringType!.IsSealed) =>
            $"{method.Name}({string.Join("; ", method.GetParameters().Select(Describe))})"
            + (method is MethodInfo info ? $" -> {(info.IsStatic ? "static " : "")}{Name(info.ReturnType)}" : ""),
        _ => null,
    };

    private static string Describe(ParameterInfo parameter) =>
        (parameter.IsDefined(typeof(ParamArrayAttribute)) ? "*" : "")
        + (parameter.Position == 0 && parameter.Member.IsDefined(typeof(System.Runtime.CompilerServices.ExtensionAttribute)) ? "this " : "")
        + $"{Name(parameter.ParameterType)} {parameter.Name}"
        + (parameter.HasDefaultValue ? $"={Convert.ToString(parameter.DefaultValue ?? "null", CultureInfo.InvariantCulture)}" : "");

    private static string Name(Type type) =>
        Nullable.GetUnderlyingType(type) is Type plain ? $"{Name(plain)}?"
        : type.IsGenericType ? $"{type.Name.Split('`')[0]}<{string.Join(",", type.GetGenericArguments().Select(Name))}>"
        : type.IsNested && !type.IsGenericParameter ? $"{Name(type.DeclaringType!)}.{type.Name}"
        : type.Name;
}
