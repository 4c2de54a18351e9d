namespace MxAutograd.Tests;

internal static class IndexingTests
{
    private static readonly int[] LastAndFirst = [-1, 0];
    private static readonly bool[] Outer = [true, false, true];

    private static NDArray Table => NDArray.Arange(0, 6).Reshape(2, 3);

    public static void KeysSelectAsInNumPy()
    {
        (NDArray Selection, Shape Shape, double[] Values)[] cases =
        [
            (Table[1, ^1], 1, [5]),
            (Table[.., 1], 2, [1, 4]),
            (Table[..1, 1..], (1, 2), [1, 2]),
            (Table[0, ^0..], 0, []),
            (Table[Subscript.Ellipsis, Subscript.Slice(step: -2), Subscript.NewAxis], (2, 2, 1), [2, 0, 5, 3]),
            (Table[LastAndFirst, LastAndFirst], 2, [5, 0]),
            (Table[.., Outer], (2, 2), [0, 2, 3, 5]),
            (Table[(Table > 3).Cast(DType.Bool)], 2, [4, 5]),
            (Table[Vector(1)], (1, 3), [3, 4, 5]),
        ];
        foreach (var (selection, shape, values) in cases)
        {
            Expect.Equal(shape, selection.Shape);
            Expect.Values(values, selection);
        }
    }

    public static void AssignmentsBroadcastAndConvert()
    {
        NDArray x = Table;
        x[.., 0] = NDArray.FromArray([7L]);
        x[^1] += 10;
        x[..1] *= 2;
        x.Assign(-1, 0, Outer);
        Expect.Values([-1, 2, -1, 17, 14, 15], x);
    }

    public static void BadKeysAndValuesChangeNothing()
    {
        NDArray x = Table;
        Expect.Equal("IndexError", Expect.Throws<MxAutogradException>("axis 1", () => x.Assign(9, 0, 3)).Kind);
        Expect.Throws<MxAutogradException>("out of bounds", () => _ = x[0, ^0]);
        Expect.Throws<MxAutogradException>("mask of size 2", () => _ = x[Outer]);
        Expect.Throws<MxAutogradException>("broadcasts to (2,)", () => x[.., 0] = Vector(1, 2, 3));
        Expect.Values([0, 1, 2, 3, 4, 5], x);
    }

    public static void AssignedValuesKeepTheirGradients()
    {
        NDArray x = Vector(1, 2, 3).AttachGrad(), table = NDArray.Zeros((2, 3));
        using (Autograd.Record())
        {
            table[0] += x * 2;
            NDArray y = x * x;
            Expect.Throws<MxAutogradException>("while recording", () => y.Assign(0, Outer));
            (table.Sum() + y.With(0, 0).With(x[1] * 10, 2).Sum()).Backward();
        }
        Expect.Values([2, 2 + 4 + 10, 2], x.Grad);
    }
}
