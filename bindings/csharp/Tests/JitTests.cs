using static MxAutograd.Transforms;

namespace MxAutograd.Tests;

internal static class JitTests
{
    private static NDArray offset = Vector(1);

    public static void CapturesOnceForEachShapeAndIsDifferentiable()
    {
        int captures = 0;
        NDArray w = Vector(3).AttachGrad(), x = Vector(1, 2);
        using JitFunction f = Jit(h =>
        {
            captures++;
            return (w * h * NDArray.FromArray([2f])).Sum();
        });
        for (int round = 0; round < 3; round++)
        {
            x = x + 0;
            using (new DisposeScope()) Expect.Values([18], f.Call(x)[0]);
            Collect();
        }
        Expect.Values([6], f.Call(Vector(1))[0]);
        Expect.Equal(2, captures);
        Recorded(() => f.Call(x)[0]).Backward();
        Expect.Values([6], w.Grad);
    }

    public static void NoticesAnArrayThatIsReplacedButNotYetCollected()
    {
        NDArray one = Vector(1), local = Vector(1);
        List<NDArray> list = [Vector(1)];
        Dictionary<string, (NDArray Weight, int Size)> table = new() { ["a"] = (Vector(1), 1) };
        var layer = new Layer();
        NDArray[] old = [local, list[0], table["a"].Weight, layer.Weight, offset];
        using JitFunction inner = Jit(x => x * local * list[0] * table["a"].Weight * layer.Weight * offset);
        using JitFunction f = Jit(Vmap(inner.Call));
        Action[] changes =
        [
            () => { },
            () => local *= 2,
            () => list[0] *= 2,
            () => table["a"] = (Vector(2), 1),
            () => layer.Weight *= 2,
            () => offset *= 2,
            () => layer = new Layer { Weight = Vector(4) },
        ];
        for (int i = 0; i < changes.Length; i++)
        {
            changes[i]();
            Expect.Values([1 << i], f.Call(one)[0]);
        }
        GC.KeepAlive(old);
    }

    public static void AWholeStepEqualsThePlainOne()
    {
        (float[] Weights, int Runs) Train(bool compiled)
        {
            int runs = 0;
            using NDArray w = Vector(0, 0).AttachGrad();
            using var adam = new Adam([w], learningRate: 0.1);
            ArrayFunction step = target =>
            {
                runs++;
                NDArray loss = Recorded(() => (w - target[0]).Square().Sum());
                loss.Backward();
                adam.Step();
                return [loss];
            };
            using JitFunction jitted = Jit(step);
            for (int i = 0; i < 10; i++)
            {
                using var scope = new DisposeScope();
                (compiled ? jitted.Call : step)(Vector(3, -i));
                adam.LearningRate *= 0.9;
            }
            Expect.Equal(10, adam.Steps);
            return (w.ToArray<float>(), runs);
        }
        var (weights, runs) = Train(compiled: true);
        Expect.Equal(1, runs);
        Expect.Values([.. Train(compiled: false).Weights], NDArray.FromArray(weights));
    }

    public static void ManyThreadsCallAtOnce()
    {
        NDArray w = Vector(2);
        using JitFunction f = Jit(x => (w * x).Sum());
        Parallel.For(0, 400, i => Expect.Values([2 * (1 + (i % 5))], f.Call(NDArray.Ones(1 + (i % 5)))[0]));
    }

    public static void RefusesWhatAGraphCannotDo()
    {
        using JitFunction reads = Jit(x => x * x.ToScalar()), hops = Jit(x =>
        {
            NDArray? y = null;
            OnAnotherThread(() => y = x * 2);
            return y!;
        });
        Expect.Throws<MxAutogradException>("captur", () => reads.Call(Vector(1)));
        Expect.Throws<MxAutogradException>("traced", () => hops.Call(Vector(1)));
        Expect.Throws<ArgumentException>("Expected 1 input", () => reads.Call(Vector(1), Vector(2)));
        reads.Dispose();
        Expect.Throws<ObjectDisposedException>("", () => reads.Call(Vector(1)));
    }

    private sealed class Layer
    {
        internal NDArray Weight { get; set; } = Vector(1);
    }
}
