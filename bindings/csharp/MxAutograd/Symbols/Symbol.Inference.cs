using static MxAutograd.Native;

namespace MxAutograd;

/// <summary>What inference found for a Symbol's arrays.</summary>
/// <param name="Arguments">In the order of <see cref="Symbol.ListArguments"/>.</param>
/// <param name="Outputs">In the order of <see cref="Symbol.ListOutputs"/>.</param>
/// <param name="AuxiliaryStates">In the order of <see cref="Symbol.ListAuxiliaryStates"/>.</param>
public sealed record Inferred<T>(
    IReadOnlyList<T> Arguments, IReadOnlyList<T> Outputs, IReadOnlyList<T> AuxiliaryStates);

public sealed unsafe partial class Symbol
{
    /// <summary>Finds every shape from those of some variables.</summary>
    /// <exception cref="ArgumentException">They do not determine the rest.</exception>
    public Inferred<Shape> InferShape(IReadOnlyDictionary<string, Shape> shapes)
    {
        (long[] starts, long[] sizes) = Shape.Flatten(shapes.Values);
        Check(MXSymbolInferShapeEx64(
            Handle, shapes.Count, [.. shapes.Keys], starts, sizes,
            out nuint argumentCount, out int* argumentRanks, out long** argumentSizes,
            out nuint outputCount, out int* outputRanks, out long** outputSizes,
            out nuint stateCount, out int* stateRanks, out long** stateSizes, out int complete));
        if (complete == 0) throw Undetermined(shapes.Keys, nameof(shapes));
        return new(
            ShapesOf(argumentCount, argumentRanks, argumentSizes),
            ShapesOf(outputCount, outputRanks, outputSizes),
            ShapesOf(stateCount, stateRanks, stateSizes));
    }

    /// <summary>Finds every element type from those of some variables.</summary>
    /// <exception cref="ArgumentException">They do not determine the rest.</exception>
    public Inferred<DType> InferType(IReadOnlyDictionary<string, DType> types)
    {
        Check(MXSymbolInferType(
            Handle, types.Count, [.. types.Keys], types.Values.ToArray(), out int argumentCount, out DType* arguments,
            out int outputCount, out DType* outputs, out int stateCount, out DType* states, out int complete));
        if (complete == 0) throw Undetermined(types.Keys, nameof(types));
        return new(TypesOf(argumentCount, arguments), TypesOf(outputCount, outputs), TypesOf(stateCount, states));
    }

    private static Shape[] ShapesOf(nuint count, int* ranks, long** sizes)
    {
        var shapes = new Shape[count];
        for (int i = 0; i < shapes.Length; i++) shapes[i] = Shape.Create(new(sizes[i], ranks[i]));
        return shapes;
    }

    private static DType[] TypesOf(int count, DType* types) => new Span<DType>(types, count).ToArray();

    private ArgumentException Undetermined(IEnumerable<string> given, string what) => new(
        $"The {what} of [{string.Join(", ", given)}] do not determine all of [{string.Join(", ", ListInputs())}].");
}
