using System.Globalization;

namespace MxAutograd.Tests;

internal static class ArrayTests
{
    public static void EveryElementTypeSurvivesARoundTrip()
    {
        static void RoundTrip<T>(DType dtype, params T[] values) where T : unmanaged
        {
            var array = NDArray.FromArray(values);
            Expect.Equal(dtype, array.DType);
            Expect.Sequence(values, array.ToArray<T>());
        }
        RoundTrip(DType.Float32, 0.1f, float.NaN);
        RoundTrip(DType.Float64, 0.1, 1e300);
        RoundTrip(DType.Float16, (Half)0.5);
        RoundTrip(DType.UInt8, byte.MaxValue);
        RoundTrip(DType.Int32, int.MinValue);
        RoundTrip(DType.Int8, sbyte.MinValue);
        RoundTrip(DType.Int64, long.MaxValue);
        RoundTrip(DType.Bool, true, false);
        RoundTrip<float>(DType.Float32);
    }

    public static void SpansAndArraysNeedNoTypeArgument()
    {
        Span<float> span = [1, 2];
        float[] array = new float[2];
        int[] sizes = [2, 1];
        var x = NDArray.Zeros(sizes);
        x.CopyFrom(span);
        x.CopyTo(array);
        Expect.Sequence([1f, 2f], array);
        Expect.Equal<Shape>((2, 1), x.Shape);
    }

    public static void AParameterKeepsTheSignOfZero()
    {
        foreach (double zero in (double[])[0.0, -0.0, 0.0])
        {
            NDArray[] zeros = [NDArray.Full(1, zero), Vector(1).Clip(-1, zero), Vector(1) * zero];
            foreach (NDArray each in zeros) Expect.Equal(1 / zero, 1 / each.ToScalar());
        }
    }

    public static void SparseArraysConvertReadPrintAndPassGradientsOn()
    {
        foreach (var (storage, text) in new[] { (StorageType.Csr, "csr"), (StorageType.RowSparse, "row_sparse") })
        {
            NDArray dense = NDArray.FromArray([0f, 0, 3, 0], 2, 2).AttachGrad();
            NDArray sparse = Recorded(() => dense.ToStorageType(storage));
            Expect.Equal((storage, storage), (sparse.StorageType, (sparse * 2).StorageType));
            Expect.Sequence([0f, 0, 3, 0], sparse.ToArray<float>());
            Expect.Equal($"<NDArray 2x2 float32 {text}>", sparse.ToString());
            Recorded(() => sparse.Dot(NDArray.FromArray([1f, 2, 3, 4], 2, 2))).Backward();
            Expect.Values([3, 7, 3, 7], dense.Grad);
            Expect.Equal(storage, sparse.AttachGrad().Grad.StorageType);
        }
    }

    public static void SpansAreCheckedForTypeAndLength()
    {
        Span<float> buffer = [1, 2, 3, 4, 5];
        var x = NDArray.FromArray(buffer[1..], 2, 2);
        (x * 2).CopyTo(buffer[..4]);
        Expect.Sequence([4f, 6, 8, 10, 5], buffer.ToArray());
        Expect.Throws<ArgumentException>("of Float32, got 4 of Int32", () => x.ToArray<int>());
        Expect.Throws<ArgumentException>("Expected 4", () => x.CopyFrom(new float[3]));
        Expect.Throws<ArgumentException>("Expected 6", () => NDArray.FromArray(new float[4], 2, 3));
        Expect.Throws<ArgumentException>("Decimal", () => NDArray.FromArray([1m]));
    }

    public static void Arithmetic()
    {
        NDArray x = Vector(2, -3), y = Vector(4);
        (double[], NDArray)[] rows =
        [
            ([6, 1], x + y),
            ([3, -2], x + 1),
            ([3, -2], 1 + x),
            ([-2, -7], x - y),
            ([1, -4], x - 1),
            ([-1, 4], 1 - x),
            ([8, -12], x * y),
            ([4, -6], x * 2),
            ([4, -6], 2 * x),
            ([0.5, -0.75], x / y),
            ([1, -1.5], x / 2),
            ([3, -2], 6 / x),
            ([2, 1], x % y),
            ([0, 1], x % 2),
            ([1, -2], 7 % x),
            ([-2, 3], -x),
            ([8, -27], x.Pow(3)),
            ([16, 81], x.Pow(y)),
            ([1, 1], x < y),
            ([0, 1], x < 2),
            ([0, 0], 2 < x),
            ([0, 0], x > y),
            ([1, 0], x > -3),
            ([0, 1], 2 > x),
            ([1, 1], x <= y),
            ([0, 1], x <= -3),
            ([1, 0], 2 <= x),
            ([0, 0], x >= y),
            ([1, 0], x >= 2),
            ([0, 1], -3 >= x),
            ([0, 0], x.ZerosLike()),
        ];
        foreach (var (expected, actual) in rows) Expect.Values(expected, actual);
    }

    public static void ViewsShareStorage()
    {
        NDArray x = NDArray.Arange(0, 6).Reshape(3, -1), copy = x.Copy();
        x[^1].CopyFrom(Vector(8, 9));
        Expect.Values([2, 3, 8, 9], x[1..]);
        Expect.Values([4, 5], copy[2]);
        Expect.Equal("MXNetError", Expect.Throws<MxAutogradException>("3", () => _ = x[3]).Kind);
        Expect.Throws<ArgumentException>("6 elements", () => x.Reshape(2, 2));
    }

    public static void Printing()
    {
        Expect.Equal("[[0.1,  -2],\n [ 30,   4]]\n<NDArray 2x2 float32>", $"{Vector(0.1f, -2, 30, 4).Reshape(2, 2)}");
        Expect.Equal(
            "[   0,    1,    2, ..., 1997, 1998, 1999]\n<NDArray 2000 int64>",
            $"{NDArray.Arange(0, 2000, dtype: DType.Int64)}");
        Expect.Equal("[]\n<NDArray 0 float32>", $"{Vector()}");
    }

    public static void WrappersPassEveryKindOfParameterInAnyCulture()
    {
        CultureInfo before = CultureInfo.CurrentCulture;
        CultureInfo.CurrentCulture = new CultureInfo("") { NumberFormat = { NumberDecimalSeparator = "," } };
        NDArray x = Vector(1, -2, 3, 4).Reshape(2, 2);
        Expect.Values([1, -0.5, 3, 4], x.Clip(-0.5, double.PositiveInfinity));
        Expect.Values([4, 2], x.Sum(axis: 0));
        Expect.Values([-1, 7], x.Sum(axis: [1]));
        Expect.Values([1, 0, 3, 4], x.Activation(ActivationActType.Relu));
        Expect.Values([-2, 4], x.Slice(begin: [null, 1], end: [null, null]));
        Expect.Values([4], x.Topk(axis: null, retTyp: TopkRetTyp.Value));
        Expect.Values([1, -2, 1, -2, 3, 4, 3, 4], ND.Concat([x, x]));
        Expect.Values([5, -5, -5, 25], ND.FullyConnected(x, x, null, numHidden: 2, noBias: true));
        var (left, right) = x.Split(numOutputs: 2);
        Expect.Values([3, -1], left - right);
        Expect.True(x.Square(@out: x) == x);
        Expect.Values([1, 4, 9, 16], x);
        CultureInfo.CurrentCulture = before;
    }

    public static void ParametersAreRememberedByValueAndWithinABound()
    {
        NDArray x = Vector(1, 2, 3);
        long?[] begin = [1], end = [null];
        Expect.Values([2, 3], x.Slice(begin, end));
        begin[0] = 2;
        Expect.Values([3], x.Slice(begin, end));
        Collect();
        long before = Library.LiveHandles;
        for (int bound = 3; bound < 2000; bound++) x.Clip(0, bound).Dispose();
        Collect();
        Expect.True(Library.LiveHandles - before < 300);
    }

    public static void MisuseThrows()
    {
        NDArray x = Vector(1, 2), gone = Vector(1);
        gone.Dispose();
        gone.Dispose();
        Expect.Throws<ObjectDisposedException>("", () => _ = x + gone);
        Expect.Throws<ObjectDisposedException>("", () => _ = gone.DType);
        Expect.Throws<MxAutogradException>("broadcast_add", () => _ = x + Vector(1, 2, 3));
        Expect.Throws<MxAutogradException>("input", () => _ = x + (NDArray)null!);
        Expect.Throws<InvalidOperationException>("one element", () => x.ToScalar());
        Expect.Throws<InvalidOperationException>("got 2", () => _ = (NDArray)x.Split(2, axis: 0));
        Expect.Throws<ArgumentException>("NUL", () => NDArray.Load("a\0b"));
    }

    public static void FilesKeepNamesAndOrder() => WithFile(path =>
    {
        NDArray.Save(path, new Dictionary<string, NDArray> { ["größe"] = Vector(1, 2), ["b"] = Vector(3) });
        Expect.Sequence(["größe", "b"], NDArray.Load(path).Keys);
        Expect.Values([1, 2], NDArray.Load(path)["größe"]);
        NDArray.Save(path, [Vector(4), Vector(5)]);
        Expect.Values([5], NDArray.LoadList(path)[1]);
        Expect.Throws<InvalidDataException>("no names", () => NDArray.Load(path));
    });
}
