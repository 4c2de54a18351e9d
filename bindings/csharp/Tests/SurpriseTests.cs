namespace MxAutograd.Tests;

/// <summary>There is a warning whenever a gradient is cut, or a classic rule gives an unintended result.</summary>
internal static class SurpriseTests
{
    private static readonly int[] Positions = [0, 0, 1];

    public static void AWriteThroughARowViewWarnsAndOneToTheArrayDoesNot()
    {
        NDArray x = Vector(2).AttachGrad(), cut = NDArray.Zeros((2, 1)), whole = NDArray.Zeros((2, 1));
        using var recording = Autograd.Record();
        cut[0].CopyFrom(x);
        Warns("another view", () => cut.Sum());
        whole[0] = x * 3;
        Expect.Equal("", WarningsOf(() => whole.Sum().Backward()));
        Expect.Values([3], x.Grad);
    }

    public static void CopiesKeepTheGradient()
    {
        NDArray x = Vector(2).AttachGrad(), target = NDArray.Zeros(1, DType.Float64);
        using var recording = Autograd.Record();
        target.CopyFrom(x);
        (x.Copy() + target.Cast(DType.Float32) + x.Reshape(1, 1)[.., 0]).Backward();
        Expect.Values([3], x.Grad);
    }

    public static void WorkThatDoesNotInheritTheModesWarns()
    {
        NDArray x = Vector(2).AttachGrad();
        using var recording = Autograd.Record();
        var thread = new Thread(() => _ = x * 2);
        Expect.True(WarningsOf(() =>
        {
            thread.UnsafeStart();
            thread.Join();
        }).Contains("another thread is recording"));
    }

    public static void SurprisingClassicRulesWarn()
    {
        NDArray pixels = NDArray.FromArray<byte>([51, 250]);
        Warns("fraction is lost", () => pixels / 255);
        Warns("uint8 cannot hold 0.5", () => 0.5 * pixels);
        Warns("uint8 cannot hold 300", () => pixels.With(300, 0));
        Warns("uint8, which cannot hold", () => pixels.Sum());
        Warns("positions", () => NDArray.Zeros(5000, DType.Float16).Argmax(axis: 0));
        Warns("to bool", () => pixels[pixels > 60]);
        Expect.Equal("", WarningsOf(() => _ = (pixels.Cast(DType.Float32) / 255, Vector(1, 2, 3)[Positions])));
    }

    public static void LongsAreExact()
    {
        const long Stamp = 1_700_000_000_123_456_789;
        NDArray x = NDArray.FromArray([Stamp, Stamp + 1]);
        Expect.Sequence([0L, 1], (x - Stamp).ToArray<long>());
        Expect.Sequence([0L, -1], (Stamp - x).ToArray<long>());
        Expect.Sequence([0L, 1], (x > Stamp).ToArray<long>());
        Expect.Sequence([Stamp], NDArray.Full(1, Stamp, DType.Int64).ToArray<long>());
        x.Assign(Stamp + 2, 0);
        Expect.Sequence([Stamp + 2, Stamp + 3], x.With(Stamp + 3, 1).ToArray<long>());
    }

    private static void Warns(string words, Func<NDArray> compute)
    {
        string text = WarningsOf(() => compute());
        Expect.True(text.Contains(words), $"expected \"{words}\" in \"{text}\"");
    }

    private static string WarningsOf(Action action)
    {
        List<string> warnings = [];
        Library.Warning += warnings.Add;
        try
        {
            action();
        }
        finally
        {
            Library.Warning -= warnings.Add;
        }
        return string.Concat(warnings);
    }
}
