namespace MxAutograd.Tests;

internal static class OptimizerTests
{
    private const double Rate = 0.1, Decay = 0.2, Start = 3, Tolerance = 1e-12;
    private const int Steps = 5;

    private static readonly Func<NDArray, Optimizer>[] Kinds =
    [
        w => new Sgd([w], Rate, momentum: 0.9),
        w => new Adam([w], Rate),
        w => new AdamW([w], Rate),
        w => new Adagrad([w], Rate),
    ];

    public static void SgdFollowsItsFormula()
    {
        foreach (double momentum in (double[])[0, 0.9])
        {
            double expected = Start, velocity = 0;
            for (int step = 0; step < Steps; step++)
            {
                velocity = momentum * velocity - Rate * (Math.Clamp(2 * expected, -5, 5) + Decay * expected);
                expected += velocity;
            }
            NDArray w = Weight(Start);
            Train(new Sgd([w], Rate, momentum) { WeightDecay = Decay, ClipValue = 5 }, w);
            Expect.Values([expected], w, Tolerance);
        }
    }

    public static void AdamAndAdamWFollowTheirFormulas()
    {
        const double Epsilon = 0.01;
        foreach (bool decoupled in (bool[])[false, true])
        {
            double expected = Start, mean = 0, variance = 0;
            for (int step = 1; step <= Steps; step++)
            {
                double gradient = (2 + (decoupled ? 0 : Decay)) * expected;
                mean = 0.9 * mean + 0.1 * gradient;
                variance = 0.999 * variance + 0.001 * gradient * gradient;
                double divisor = Math.Sqrt(variance / (1 - Math.Pow(0.999, step))) + Epsilon;
                expected -= Rate * (mean / (1 - Math.Pow(0.9, step)) / divisor + (decoupled ? Decay * expected : 0));
            }
            NDArray w = Weight(Start);
            Train(decoupled
                ? new AdamW([w], Rate, epsilon: Epsilon) { WeightDecay = Decay }
                : new Adam([w], Rate, epsilon: Epsilon) { WeightDecay = Decay }, w);
            Expect.Values([expected], w, Tolerance);
        }
    }

    public static void ASubclassHasItsOwnRule()
    {
        double expected = Start, squares = 0;
        for (int step = 0; step < Steps; step++)
        {
            double gradient = Math.Min(2 * expected, 5.7);
            squares += gradient * gradient;
            expected -= Rate * gradient / Math.Sqrt(squares);
        }
        NDArray w = Weight(Start), other = Weight(Start), idle = Weight(1);
        Train(new Adagrad([w, idle], Rate) { ClipNorm = 5.7 }, w);
        Train(new Adagrad([other], Rate) { ClipValue = 5.7 }, other);
        Expect.Values([expected, expected, 1], ND.Concat([w, other, idle], dim: 0), 1e-6);
    }

    public static void ASavedStateResumesBitForBit() => WithFile(path =>
    {
        foreach (var make in Kinds)
        {
            NDArray w = Weight(Start);
            using Optimizer first = make(w);
            Train(first, w);
            first.LearningRate /= 3;
            first.SaveState(path);
            NDArray resumed = Weight(w.ToScalar());
            using Optimizer second = make(resumed);
            second.LoadState(path);
            Train(first, w);
            Train(second, resumed);
            Expect.Equal((w.ToScalar(), 2L * Steps), (resumed.ToScalar(), second.Steps));
            Expect.Throws<InvalidDataException>("(2) Float32", () => make(Vector(1, 2)).LoadState(path));
        }
    });

    public static void BadSettingsAreRefused()
    {
        NDArray[] weights = [Vector(1), Vector(2)];
        Expect.Throws<ArgumentException>("momentum", () => _ = new Sgd(weights, momentum: 1));
        Expect.Throws<ArgumentException>("WeightDecay", () => _ = new Adam(weights) { WeightDecay = -1 });
        Expect.Throws<ArgumentException>("LearningRate", () => new Sgd(weights).LearningRate = double.NaN);
        Expect.Throws<ArgumentException>("2 different names", () => new Adam(weights).SaveState("unused", ["w", "w"]));
    }

    public static void EpsilonIsChecked() =>
        Expect.Throws<ArgumentException>("epsilon", () => _ = new Adam([Vector(1)], epsilon: -1));

    public static void ZeroGradClearsWhatHasAddedUp()
    {
        NDArray w = Vector(2).AttachGrad(OpGradReq.Add);
        var sgd = new Sgd([w], learningRate: 0.25);
        Recorded(() => w * w).Backward();
        sgd.Step();
        sgd.ZeroGrad();
        Expect.Values([1, 0], ND.Concat([w, w.Grad], dim: 0));
        sgd.Dispose();
        Expect.Equal((1L, 0.25), (sgd.Steps, sgd.LearningRate));
        Expect.Throws<InvalidOperationException>("AttachGrad", () => new Sgd([Vector(1)]).Step());
    }

    public static void UnreachedAndFrozenWeightsStayAndATiedOneMovesOnce()
    {
        NDArray tied = Vector(1).AttachGrad(), once = Vector(1).AttachGrad();
        NDArray frozen = Vector(1).AttachGrad(OpGradReq.Null);
        using var sgd = new Sgd([tied, once, frozen, tied], learningRate: 0.25) { WeightDecay = 1 };
        Recorded(() => tied + once + frozen).Backward();
        sgd.Step();
        Recorded(() => tied * 1).Backward();
        sgd.Step();
        Expect.Values([0.125, 0.5, 1], ND.Concat([tied, once, frozen], dim: 0));
        sgd.Step([Vector(1), Vector(1), Vector(1), Vector(1)]);
        Expect.Values([-0.15625, 0.125, 1], ND.Concat([tied, once, frozen], dim: 0));
    }

    public static void TheSquareOfASmallFloat16GradientIsNotLost()
    {
        NDArray w = Vector(0).Cast(DType.Float16);
        new Adam([w], learningRate: 0.25).Step([Vector(1e-4f).Cast(DType.Float16)]);
        Expect.Values([-0.25], w.Cast(DType.Float32));
    }

    public static void ARefusedStepChangesNothing()
    {
        NDArray a = Vector(1), b = Vector(2);
        Expect.Throws<ArgumentException>("(2) Float32", () => new Sgd([a, b], Rate).Step([b, Vector(1, 2)]));
        Expect.Values([1], a);
    }

    public static void ClippingScalesAllGradientsTogether()
    {
        NDArray a = Vector(0), b = Vector(0, 0);
        NDArray[] gradients = [Vector(3), Vector(0, -4)];
        new Sgd([a, b], learningRate: 1) { ClipNorm = 10 }.Step(gradients);
        new Sgd([a, b], learningRate: 1) { ClipNorm = 1 }.Step(gradients);
        Expect.Values([-3.6, 0, 4.8], ND.Concat([a, b], dim: 0));

        // The first step is g / (|g| + epsilon), here with g = 1.
        NDArray c = Vector(0), d = Vector(0);
        new Adam([c], learningRate: 1, epsilon: 1) { ClipNorm = 1 }.Step([Vector(3)]);
        new AdamW([d], learningRate: 1, epsilon: 1) { ClipNorm = 1 }.Step([Vector(3)]);
        Expect.Values([-0.5, -0.5], ND.Concat([c, d], dim: 0));
    }

    /// <summary>C#'s side of tests/conformance/optimizer_state.py.</summary>
    internal static int Resume(string folder)
    {
        foreach (string kind in (string[])["SGD", "Adam", "AdamW"])
        {
            string weightsPath = Path.Combine(folder, $"{kind}.params");
            string statePath = Path.Combine(folder, $"{kind}.state");
            var weights = NDArray.Load(weightsPath);
            using Optimizer optimizer = kind switch
            {
                "SGD" => new Sgd(weights.Values, momentum: 0.9),
                "Adam" => new Adam(weights.Values),
                _ => new AdamW(weights.Values),
            };
            optimizer.LoadState(statePath, weights.Keys);
            optimizer.Step(weights.Values.Select(weight => weight * weight));
            optimizer.SaveState(statePath, weights.Keys);
            NDArray.Save(weightsPath, weights);
        }
        return 0;
    }

    private static NDArray Weight(double value) => NDArray.FromArray([value]).AttachGrad();

    private static void Train(Optimizer optimizer, NDArray w)
    {
        for (int step = 0; step < Steps; step++)
        {
            Recorded(() => w * w).Backward();
            optimizer.Step();
        }
    }

    private sealed class Adagrad(NDArray[] parameters, double rate) : Optimizer(parameters, rate, "squares")
    {
        protected override void Update(NDArray parameter, NDArray gradient, IReadOnlyList<NDArray> slots)
        {
            slots[0].CopyFrom(slots[0] + gradient.Square());
            parameter.CopyFrom(parameter - LearningRate * gradient / slots[0].Sqrt());
        }
    }
}
