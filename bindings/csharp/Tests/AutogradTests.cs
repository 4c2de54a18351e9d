namespace MxAutograd.Tests;

internal static class AutogradTests
{
    private static (bool, bool) Mode => (Autograd.IsRecording, Autograd.IsTraining);

    public static void ScopesNestAndRestore()
    {
        using (Autograd.Record())
        {
            using (Autograd.Pause()) Expect.Equal((false, false), Mode);
            using (Autograd.PredictMode()) Expect.Equal((true, false), Mode);
            OnAnotherThread(() => Expect.Equal((true, true), Mode));
            Expect.Equal((true, true), Mode);
        }
        using (Autograd.TrainMode()) Expect.Equal((false, true), Mode);
        Expect.Equal(false, Autograd.SetIsTraining(true));
        Expect.Equal((false, true), Mode);
        Expect.Equal(true, Autograd.SetIsTraining(false));
    }

    public static void GradRecordsByDefault()
    {
        NDArray x = Vector(2).AttachGrad();
        NDArray slope = Autograd.Grad(new List<NDArray> { Recorded(() => x.Pow(3)) }, [x]).Single();
        slope.Backward();
        Expect.Values([12], slope);
        Expect.Values([12], x.Grad);
    }

    public static void ListsOfUnequalLengthThrow()
    {
        NDArray x = Vector(2).AttachGrad(), y = Recorded(() => x * x);
        Expect.Throws<ArgumentException>("got 2", () => Autograd.MarkVariables([x], [y, y]));
        Expect.Throws<ArgumentException>("got 0", () => Autograd.Backward([y], []));
        Expect.Throws<ArgumentException>("got 2", () => Autograd.Grad([y], [x], [x, x]));
        Expect.Throws<ArgumentException>("at least one", () => Autograd.Grad([y], []));
        Expect.Throws<ArgumentException>("null", () => Autograd.Backward([null!]));
        Expect.Throws<InvalidOperationException>("AttachGrad", () => _ = y.Grad);
        Expect.Values([0], Autograd.Grad([y], [Vector(1).AttachGrad()], zerosIfUnreached: true)[0]);
    }

    public static void TheVeryExceptionOfACustomBackwardArrives()
    {
        var thrown = new TimeoutException("late");
        NDArray x = Vector(1).AttachGrad(), y = Recorded(() => new Reversal(_ => throw thrown).Call(x)[0]);
        Expect.Equal(thrown, Expect.Throws<TimeoutException>("late", () => y.Backward()));
        Expect.Throws<MxAutogradException>("axis", () => x.Sum(axis: 7));
        y = Recorded(() => new Reversal(_ => []).Call(x)[0]);
        Expect.Throws<InvalidOperationException>("each of the 1 inputs", () => y.Backward());
    }

    public static void TheGraphKeepsACustomFunctionJustAsLongAsItNeedsIt()
    {
        static (WeakReference, NDArray) Apply(NDArray x)
        {
            var cube = new Cube();
            return (new(cube), Recorded(() => cube.Call(x)[0]));
        }
        NDArray x = Vector(2).AttachGrad();
        var (function, y) = Apply(x);
        Collect();
        y.Backward(retainGraph: true);
        Expect.Values([12], x.Grad);
        y.Dispose();
        Collect();
        Expect.True(!function.IsAlive);
    }

    public static void WarningsReachTheEvent()
    {
        List<string> warnings = [];
        Library.Warning += warnings.Add;
        NDArray x = Vector(1).AttachGrad(OpGradReq.Null);
        Recorded(() => x * 2).Backward();
        Library.Warning -= warnings.Add;
        Expect.True(warnings.Single().Contains("gradient"));
    }
}
