using System.Runtime.InteropServices;

namespace MxAutograd.Tests;

/// <summary>Arrays beside .NET's own types: spans, rectangular arrays and P/Invoke.</summary>
internal static class InteropTests
{
    public static void BorrowedElementsAreTheArraysOwnAndOutliveIt()
    {
        NDArray x = NDArray.Arange(0, 1 << 16).Reshape(2, -1), row = x[1];
        using BorrowedElements<float> elements = row.Borrow<float>();
        elements.Span[1] = -1;
        Expect.Equal(-1, x[1, 1].ToScalar());
        x.Dispose();
        row.Dispose();
        Collect();
        using NDArray other = NDArray.Zeros(1 << 16);
        Expect.Sequence([1 << 15, -1f], elements.Memory[..2].ToArray());
        elements.Dispose();
        Expect.Throws<ObjectDisposedException>("BorrowedElements", () => elements.Span.Clear());
        Expect.Throws<ArgumentException>("Float32, got Int32", () => other.Borrow<int>());
        NDArray sparse = NDArray.Eye(2).ToStorageType(StorageType.Csr);
        Expect.Throws<MxAutogradException>("dense", () => sparse.Borrow<float>());
    }

    public static void BackwardUsesWhatForwardSawOfSharedMemory()
    {
        float[] mine = [3];
        NDArray x = Vector(2).AttachGrad(), wrapped = NDArray.Wrap(mine), before = Recorded(() => x * x);
        using BorrowedElements<float> elements = x.Borrow<float>();
        NDArray after = Recorded(() => x * x * wrapped);
        (elements.Span[0], mine[0]) = (100, 100);
        before.Backward();
        Expect.Values([4], x.Grad);
        after.Backward();
        Expect.Values([12], x.Grad);
    }

    public static void PackedWeightsFollowWritesThroughASpan()
    {
        using var layer = new CachedOp(Symbol.Variable("data").FullyConnected(64, noBias: true));
        NDArray x = NDArray.Ones((8, 64)), weight = NDArray.Ones((64, 64));
        for (int call = 0; call < 3; call++) Expect.Equal(64, layer.Call(x, weight)[0].Max().ToScalar());
        using BorrowedElements<float> elements = weight.Borrow<float>();
        for (int value = 2; value < 6; value++)
        {
            elements.Span.Fill(value);
            Expect.Equal(64 * value, layer.Call(x, weight)[0].Max().ToScalar());
        }
    }

    public static void WrappedMemoryIsSharedAndThenLetGo()
    {
        WeakReference memory = WrapAndDispose();
        Collect();
        Expect.True(!memory.IsAlive);
        Expect.Equal(DType.Bool, NDArray.Wrap([true]).DType);
        Expect.Equal(0, NDArray.Wrap(Array.Empty<Half>()).Size);
        Expect.Throws<ArgumentException>("Expected 4 values", () => NDArray.Wrap(new byte[3], 2, 2));
    }

    public static void RectangularArraysGoInAndOut()
    {
        NDArray matrix = NDArray.FromArray(new float[,] { { 1, 2, 3 }, { 4, 5, 6 } });
        Expect.Equal(4, matrix.Transpose().ToArray2D<float>()[0, 1]);
        Expect.Sequence([4f, 5, 6], matrix.ToRows<float>()[1]);
        Expect.Values([1, 3, 2, 4], NDArray.FromRows<int>([[1, 2], [3, 4]]).Transpose());
        var cube = new long[2, 3, 4];
        cube[1, 0, 2] = long.MaxValue;
        Expect.Equal(long.MaxValue, NDArray.FromArray(cube)[1, 0, 2].ToScalar<long>());
        Expect.Equal(long.MaxValue, NDArray.FromArray(cube).Unsqueeze(0).ToArray4D<long>()[0, 1, 0, 2]);
        Expect.Equal(3, NDArray.FromArray(new double[0, 3, 1]).ToArray3D<double>().GetLength(1));
        Expect.Throws<InvalidOperationException>("3 axes, got (2, 3)", () => matrix.ToArray3D<float>());
        Expect.Throws<ArgumentException>("Float32", () => matrix.ToArray2D<double>());
        Expect.Throws<ArgumentException>("2 values in row 1, got 1", () => NDArray.FromRows<int>([[1, 2], [3]]));
    }

    public static void AProgramCanCallTheLibraryItself()
    {
        NDArray x = Vector(1, 2);
        var at = Marshal.GetDelegateForFunctionPointer<RowAt>(
            NativeLibrary.GetExport(Library.NativeHandle, "MXNDArrayAt"));
        Expect.Equal(0, at(x.NativeHandle, 1, out nint second));
        Expect.Values([2], NDArray.FromNativeHandle(second));
        Expect.Throws<MxAutogradException>("handle", () => NDArray.FromNativeHandle(0));
    }

    public static void FamiliarNamesMeanWhatTheyDoElsewhere()
    {
        NDArray stack = NDArray.Arange(0, 8).Reshape(2, 2, 2), line = NDArray.Linspace(-1, 1, 3).AttachGrad();
        Expect.Values([1, 5, 9, 13], stack.MatMul(Vector(1, 1)));
        Expect.Values([0, 1, 2, 3, 4, 5, 6, 7], ND.MatMul(stack, NDArray.Eye(2)));
        Expect.Values([0, 4, 2, 6, 1, 5, 3, 7], stack.Permute((2, 1, 0)));
        Expect.Values([-1, 0, 0.5], line.Minimum(Vector(0.5f)));
        Expect.Values([0, 1, 0], line.Equal(0));
        Recorded(() => line.Maximum(0.5)).Backward();
        Expect.Values([0, 0, 1], line.Grad);
        Expect.Values([1, 0, 1, 1], NDArray.Ones((2, 2)).Tril());
        Expect.Sequence([5L, 5], NDArray.RandInt(5, 6, 2).ToArray<long>());
        Expect.True(NDArray.Rand(100).Min().ToScalar() >= 0 && NDArray.Randn(100).Min().ToScalar() < 0);
    }

    private delegate int RowAt(SafeHandle array, uint index, out nint view);

    [System.Runtime.CompilerServices.MethodImpl(System.Runtime.CompilerServices.MethodImplOptions.NoInlining)]
    private static WeakReference WrapAndDispose()
    {
        int[] values = [0, 1, 2, 3, 4];
        using NDArray x = NDArray.Wrap(values.AsMemory(1), 2, 2);
        x.Assign(9, 1, 1);
        values[1] = 7;
        Expect.Equal(9, values[4]);
        Expect.Sequence([7, 2, 3, 9], x.ToArray<int>());
        return new(values);
    }
}
