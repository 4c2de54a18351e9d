using System.Runtime.CompilerServices;
using static MxAutograd.Transforms;

namespace MxAutograd.Tests;

internal static class TransformTests
{
    public static void DerivativesOfSeveralInputs()
    {
        NDArray a = Vector(2), b = Vector(3);
        ArrayFunction f = x => [x[0] * x[0] * x[1], x[0] + x[1]];
        var (values, gradients) = ValueAndGrad(f, a, b);
        Expect.Values([12, 5, 12, 4], Joined([.. values, .. gradients]));
        Expect.Values([12, 1], Joined(Jvp(f, [a, b], [Vector(1), null]).Tangents));
        foreach (JacobianMode mode in Enum.GetValues<JacobianMode>())
        {
            Expect.Values([12, 4, 1, 1], Joined(Jacobian(f, [a, b], mode).SelectMany(row => row)));
        }
        Expect.Values([6, 4, 4, 0], Joined(Hessian(x => f(x)[..1], [a, b]).SelectMany(row => row)));
    }

    public static void ValueAndGradNestsAndKeepsLevelsApart()
    {
        // d/dx (x * d/dy (x * y)) = 2x
        Expect.Values([6], ValueAndGrad(x => x * ValueAndGrad(y => x * y, x).Gradient, Vector(3)).Gradient);
        Expect.Values([0, 0], ValueAndGrad(_ => Vector(1), Vector(1, 2)).Gradient);
        Expect.Throws<ArgumentException>("one number", () => ValueAndGrad(x => x * x, Vector(1, 2)));
    }

    public static void VmapTakesAxes()
    {
        NDArray m = NDArray.Arange(0, 6).Reshape(2, 3);
        Expect.Values([10, 31, 52], Vmap(x => [(x[0] * x[1]).Sum() - 20], [1, null])(m, Vector(11, 10))[0]);
        Expect.Values([0, 6, 2, 8, 4, 10], Vmap(row => row * 2, outAxis: 1)(m));
        Expect.Throws<MxAutogradException>("MXAGVmap", () => Vmap(x => [x[0]])(m, Vector(1, 2, 3)));
    }

    public static void GradCheckFindsAWrongGradient()
    {
        GradCheck(x => new Cube().Call(x)[0], Vector(1, 2), order: 2);
        var doubled = new Reversal(gradients => [gradients[0]! * 2]);
        var error = Expect.Throws<MxAutogradException>("order", () => GradCheck(doubled.Call, [Vector(1, 2)]));
        Expect.Equal("AssertionError", error.Kind);
    }

    public static void LoopsAndBranches()
    {
        NDArray Power(NDArray x) => Loops.For(0, 3, (_, c) => [c[0] * x], Vector(1))[0];
        Expect.Values([12], ValueAndGrad(Power, Vector(2)).Gradient);
        using JitFunction sumTo = Jit(n => Loops.For(n * 0, n, (i, c) => [c[0] + i], n * 0)[0]);
        Expect.Values([6], sumTo.Call(NDArray.FromArray([4L]))[0]);
        Expect.Values([45], sumTo.Call(NDArray.FromArray([10L]))[0]);
        Expect.Values([243], Loops.While(c => c[0] < 100, c => [c[0] * 3], Vector(1))[0]);
        Expect.Values([5, 3, 0], Loops.Scan((c, x) => (c + x, c), Vector(0), Vector(1, 2, 3), reverse: true).Results);
        Expect.Values([1, 2, 4], Loops.Scan((c, _) => ([c[0] * 2], c), [Vector(1)], [], length: 3).Results[0]);
        Expect.Values([2, 9], Vmap(x => Loops.Cond(x > 0, y => [y[0] * y[0]], y => [-y[0]], x)[0])(Vector(-2, 3)));
        Expect.Throws<ArgumentException>("1 carries", () => Loops.Scan((c, _) => ([], c), [Vector(1)], [], length: 3));
    }

    public static void ACheckpointRunsAgainOnTheThreadOfBackward()
    {
        NDArray x = Vector(2).AttachGrad(), w = Vector(3).AttachGrad();
        List<NDArray> temporaries = [];
        var block = Checkpoint(h =>
        {
            temporaries.Add(h * w);
            return temporaries[^1] * h;
        });
        NDArray y = Recorded(() => block(x));
        Expect.True(temporaries is [{ IsDisposed: true }]);
        Collect();
        OnAnotherThread(() => y.Backward());
        Expect.Equal(2, temporaries.Count);
        Expect.Values([12, 4], Joined([x.Grad, w.Grad]));
    }

    public static void AFinalizerReleasesACheckpointsFunction()
    {
        WeakReference function = AbandonedCheckpoint();
        Collect();
        Expect.True(!function.IsAlive);
    }

    public static void ExceptionsArriveAsThemselvesAndNothingLeaks()
    {
        var thrown = new TimeoutException("mine");
        NDArray x = Vector(1).AttachGrad();
        NDArray[] Fail(NDArray[] _)
        {
            Autograd.SetIsTraining(true);
            throw thrown;
        }
        using JitFunction jitted = Jit(Vmap(Fail));
        int runs = 0;
        Action[] calls =
        [
            () => jitted.Call(x),
            () => Jvp(Fail, [x], [x]),
            () => Jacobian(Fail, [x]),
            () => Hessian(Fail, [x]),
            () => ValueAndGrad(Fail, x),
            () => GradCheck(Fail, [x]),
            () => Recorded(() => Checkpoint(Fail)(x)[0]),
            () => Recorded(() => Checkpoint(h => runs++ == 0 ? [h[0] * 2] : Fail(h))(x)[0]).Backward(),
            () => Loops.For(0, 1, (_, c) => Fail(c), x),
            () => Loops.While(c => c[0] < 0, Fail, x),
            () => Loops.Cond(x, c => c, Fail, x),
            () => Loops.Scan((c, _) => (Fail(c), c), [x], [x]),
        ];
        Collect();
        long handles = Library.LiveHandles;
        foreach (Action call in calls)
        {
            using (new DisposeScope()) Expect.Equal(thrown, Expect.Throws<TimeoutException>("mine", call));
            Expect.Equal((false, false, handles), (Autograd.IsRecording, Autograd.IsTraining, Library.LiveHandles));
        }
        Expect.Throws<ArgumentException>("Entry 1 is null", () => Vmap(h => [h[0], null!])(x));
        Expect.Values([2], Vmap(h => h * 2)(x));
    }

    public static void TasksInAFunctionGetItsModes() =>
        Expect.Values([6], Jacobian(x => Task.Run(() => x * x).Result, Vector(3)));

    public static void AnomalyModeFlowsWithTheContext()
    {
        NDArray x = Vector(-1);
        using (new AnomalyScope())
        {
            Expect.Throws<MxAutogradException>("sqrt", () => OnAnotherThread(() => x.Sqrt()));
            using (new AnomalyScope(enabled: false)) Expect.True(double.IsNaN(x.Sqrt().ToScalar()));
            Expect.Throws<MxAutogradException>("sqrt", () => x.Sqrt());
        }
        Expect.True(double.IsNaN(x.Sqrt().ToScalar()));
    }

    public static void TheProfilerSeesOnlyItsBlock() => WithFile(path =>
    {
        using (new Profiler(path)) Vector(1).Tanh();
        Vector(1).Cosh();
        Expect.True(Profiler.Table().Contains("tanh") && !Profiler.Table().Contains("cosh"));
        Expect.True(File.ReadAllText(path).Contains("\"tanh\""));
    });

    private static NDArray Joined(IEnumerable<NDArray> arrays) =>
        NDArray.FromArray(arrays.Select(array => array.ToScalar()).ToArray());

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static WeakReference AbandonedCheckpoint()
    {
        double factor = 2;
        Func<NDArray, NDArray> function = x => x * factor;
        Recorded(() => Checkpoint(function)(Vector(1).AttachGrad()));
        return new(function);
    }
}
