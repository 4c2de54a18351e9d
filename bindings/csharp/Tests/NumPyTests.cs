namespace MxAutograd.Tests;

internal static class NumPyTests
{
    private static NDArray Whole => NDArray.FromArray<sbyte>([1, 2, 3, 4], 2, 2);

    public static void TypesAndShapesFollowNumPy()
    {
        (NDArray Result, DType DType, Shape Shape, double[] Values)[] cases =
        [
            (NP.Add(Whole, Vector(0.5f)), DType.Float32, (2, 2), [1.5, 2.5, 3.5, 4.5]),
            (NP.Multiply(Whole, 2), DType.Int8, (2, 2), [2, 4, 6, 8]),
            (NP.Subtract(0.5, Whole), DType.Float64, (2, 2), [-0.5, -1.5, -2.5, -3.5]),
            (Whole[NP.Greater(Whole, 2)], DType.Int8, 2, [3, 4]),
            (NP.Sum(Whole), DType.Int64, [], [10]),
            (NP.Mean(Whole, axis: 0), DType.Float64, 2, [2, 3]),
            (NP.Concatenate([Whole, Whole[..1]]), DType.Int8, (3, 2), [1, 2, 3, 4, 1, 2]),
            (NP.Einsum([Whole, Whole], "ij,ji->i"), DType.Int8, 2, [7, 22]),
            (NP.Nanmean(Vector(1, float.NaN, 3)), DType.Float32, [], [2]),
            (NP.Zeros(2), DType.Float64, 2, [0, 0]),
        ];
        foreach (var (result, dtype, shape, values) in cases)
        {
            Expect.Equal((dtype, shape), (result.DType, result.Shape));
            Expect.Values(values, result);
        }
        Expect.Equal("3\n<NDArray scalar int64>", NP.Argmax(Whole).ToString());
        Expect.Equal("OverflowError", Expect.Throws<MxAutogradException>("int8", () => NP.Add(Whole, 1000)).Kind);
    }

    public static void GradientsPassThroughMasksAndSymbolsCompile()
    {
        NDArray x = Vector(1, -2, 3).AttachGrad();
        Recorded(() => NP.Sum(NP.Square(x[NP.Greater(x, 0)]))).Backward();
        Expect.Values([2, 0, 6], x.Grad);
        using var op = new CachedOp(Sym.NP.Sum(Sym.NP.Subtract(10, Symbol.Variable("u")), axis: 1));
        Expect.Sequence([17L, 13], op.Call(Whole)[0].ToArray<long>());
    }
}
