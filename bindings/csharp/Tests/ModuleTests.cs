using MxAutograd.NN;

namespace MxAutograd.Tests;

internal static class ModuleTests
{
    private static NDArray X => NDArray.FromArray(new float[,] { { 1, 1 }, { 0, -1 } });

    public static void LayersHavePyTorchsConstructorsAndCalls()
    {
        Expect.Values([6, 1], Line().Call(X));
        Expect.Equal("weight", Names(new Dense(3, 2, bias: false).Parameters()));
        Expect.Equal<Shape>((4, 3, 2, 2), new Conv2d(3, 4, 2)["weight"].Shape);
        Expect.Values([5, 7], new MaxPool2d(2).Call(NDArray.Arange(0, 8).Reshape(1, 1, 2, 4)));
        var (steps, state, _) = new LSTM(4, batchFirst: true).Call(NDArray.Ones((2, 3, 5)), lengths: Vector(3, 1));
        Expect.Sequence(steps[1, 0].ToArray<float>(), state[0, 1].ToArray<float>());
        Expect.Equal<Shape>((16, 5), new LSTM(5, 4)["weight_ih_l0"].Shape);
        var loss = new CrossEntropyLoss(ignoreIndex: 9, reduction: Reduction.None);
        Expect.Values([0, Math.Log(4)], loss.Call(NDArray.Zeros((2, 4)), NDArray.FromArray([9L, 1])));
        Expect.Throws<MxAutogradException>("IndexError", () => new Embedding(3, 2).Call(Vector(3)));
        Expect.Throws<KeyNotFoundException>("weight, bias", () => _ = Line()["gamma"]);
        Expect.Equal("<NDArray not made yet>", new Dense(2)["weight"].ToString());

        var doubled = new Doubled();
        doubled.LoadStateDict(Line().StateDict());
        Expect.Values([12, 2], new Sequential(doubled).Call(X));
    }

    public static void FieldsAreMembers()
    {
        Scaled net;
        using (new DisposeScope()) net = new();
        Expect.Equal("Scale parts.0.weight parts.0.bias", Names(net.Parameters()));
        Expect.Equal("shift Scale parts.0.weight parts.0.bias", Names(net.StateDict()));
        Expect.True(net.ToString().Contains("Scaled") && net.ToString().Contains("Dense"));
        net.Parts.Add(net);
        Expect.Throws<InvalidOperationException>("contains itself", () => net.Parameters());
        net.Dispose();
        Expect.True(net.Scale.IsDisposed && net.Parts[0].IsDisposed);

        Dense first = new(2, 2, bias: false), last = new(2, 2, bias: false) { ["weight"] = first["weight"] };
        first["weight"].CopyFrom([0f, 1, 2, 0]);
        using var tied = new Sequential(("first", first), ("flip", new Lambda(y => -y)), ("last", last));
        Expect.Values([-2, -2, 0, 2], tied.Call(X));
        Expect.Equal("first.weight", Names(tied.Parameters()));
    }

    public static void MembersAreFoundInAnyCollection()
    {
        using var net = new Collected();
        Expect.Equal("stages.0.0.weight stages.0.0.bias heads.only.weight heads.only.bias", Names(net.Parameters()));
        Module twin = net.WithArrays([new("stages.0.0.bias", Vector(4)), new("heads.only.bias", Vector(5))]);
        Expect.Values([7 * 2 + 8, 2 * 2 + 3], twin.Call(X));
        Expect.Values([6 * 2 + 6, 1 * 2 + 1], net.Call(X));
    }

    public static void ModulesOfSeveralInputsCompileAndExport() => InFolder(folder =>
    {
        using Module net = new Pooled().Compile();
        NDArray ids = NDArray.FromArray(new long[,] { { 1, 2, 0 } });
        NDArray mask = NDArray.FromArray(new long[,] { { 1, 1, 0 } });
        net.LoadStateDict([new("words.weight", Vector(100, 10, 1).Reshape(3, 1))]);
        for (int call = 0; call < 3; call++) Expect.Values([11], net.Call(ids, mask));
        net.Export(Path.Combine(folder, "net"), [ids, mask], ["ids", "mask"]);
        using var model = Checkpoint.Open(Path.Combine(folder, "net"));
        Expect.Sequence(["ids", "mask"], model.InputNames);
        Expect.Values([11], model.Call(("mask", mask), ("ids", ids)));
        Expect.Values([11], model.Call(ids, mask));
    });

    public static void AModuleFollowsTheCallersModeUntilItIsGivenOne()
    {
        using Module net = new Sequential(new Dropout(1)).Compile();
        (double, double) Sums() => (net.Call(X).Sum().ToScalar(), Recorded(() => net.Call(X)).Sum().ToScalar());
        Expect.Equal((1, 0), Sums());
        net.Eval();
        Expect.Equal((1, 1), Sums());
        net.Train();
        Expect.Equal((0, 0), Sums());
    }

    public static void ModulesWorkUnderTransforms()
    {
        using var net = new Scaled();
        Expect.Values([61, 11], Transforms.Vmap(net.Call)(X));
        var perExample = Transforms.Vmap(item => net.ValueAndGrad(() => net.Call(item)).Gradients["parts.0.weight"]);
        Expect.Values([10, 10, 0, -10], perExample(X));
        NDArray ByBias(NDArray bias) => net.WithArrays([new("parts.0.bias", bias)]).Call(X).Square().Sum();
        Expect.Values([2 * 2 * 100], Transforms.Hessian(ByBias, Vector(5)));

        net.Compile();
        for (int call = 0; call < 3; call++) Expect.Values([61, 11], net.Call(X));
        ((Dense)net.Parts[0])["bias"] = Vector(4);
        Expect.Values([71, 21], net.Call(X));
        net.Parts[0] = new Identity();
        Expect.Values([11, 11, 1, -9], net.Call(X));
    }

    public static void CompilingNoticesAListOfLayersThatChangesInPlace()
    {
        using var net = new Chain();
        net.Compile();
        Expect.Values([1], net.Call(Vector(1)));
        net.Steps.Add(x => x * 2);
        Expect.Values([2], net.Call(Vector(1)));
        net.Steps.Add(x => x * 3);
        Expect.Values([6], net.Call(Vector(1)));
        net.Steps[0] = x => x * 5;
        Expect.Values([15], net.Call(Vector(1)));
    }

    public static void StepsFollowSchedulesGroupsAndFreezing()
    {
        using Module net = new Scaled().Freeze("*.bias");
        using var sgd = new Sgd(net.Parameters(), learningRate: 0.1)
        {
            Schedule = Schedule.Milestones([1], gamma: 0.5),
            Groups = [new("Scale", RateFactor: 0)],
        };
        using JitFunction step = Transforms.Jit(x =>
        {
            var (loss, gradients) = net.ValueAndGrad(() => net.Call(x).Sum());
            sgd.Step(gradients);
            return loss;
        });
        for (int call = 0; call < 3; call++) step.Call(X);
        Expect.Values([10, 1 - 1 - 0.5 - 0.5, 2, 3],
            ND.Concat([.. net.Parameters().Values.Select(p => p.Reshape(-1))], dim: 0));
        Expect.Equal(0.05, sgd.ScheduledRate);
        Expect.Throws<ArgumentException>("got head", () => sgd.Step(new Dictionary<string, NDArray> { ["head"] = X }));

        var open = new Dense(1, bias: false);
        using var late = new Sgd(open.Parameters(), learningRate: 1);
        Recorded(() => open.Call(X)).Backward();
        NDArray before = open["weight"].Copy();
        late.Step();
        Expect.Values([1, 0], before - open["weight"]);
    }

    public static void FilesLoadWholeOrNotAtAll() => InFolder(folder =>
    {
        foreach (string path in (string[])[Path.Combine(folder, "a.params"), Path.Combine(folder, "a.safetensors")])
        {
            Line().Save(path);
            Expect.Values([1, 2], NDArray.Load(path)["weight"]);
            var open = new Dense(1);
            Expect.Equal("", open.Load(path));
            Expect.Values([6, 1], open.Call(X));
        }
        Expect.Equal((byte)'{', File.ReadAllBytes(Path.Combine(folder, "a.safetensors"))[sizeof(long)]);
        using var net = new Scaled();
        Expect.Throws<MxAutogradException>("shift", () => net.LoadStateDict([new("Scale", Vector(1))]));
        Expect.Values([10], net.Scale);
        Expect.True(net.LoadStateDict([new("Scale", Vector(1))], strict: false).Contains("shift"));
        Expect.Values([1], net.Scale);
    });

    public static void AnExportedModuleServesManyThreadsAndTrainsOn() => InFolder(folder =>
    {
        string prefix = Path.Combine(folder, "net");
        new Scaled().Export(prefix, [X], epoch: 7);
        using var model = Checkpoint.Open(prefix, epoch: 7);
        Parallel.For(0, 100, n => Expect.Values([10 * n + 31], model.Call(("data", Vector(n, 0).Reshape(1, 2)))));
        Expect.Values([7], model.ValueAndGrad(() => model.Call(X).Sum()).Gradients["Scale"]);
        Expect.Throws<MxAutogradException>("data", () => model.Call(new Dictionary<string, NDArray> { ["x"] = X }));
    });

    private static string Names(IReadOnlyDictionary<string, NDArray> arrays) => string.Join(' ', arrays.Keys);

    /// <summary>y = x0 + 2 x1 + 3</summary>
    private static Dense Line()
    {
        var layer = new Dense(2, 1);
        layer.LoadStateDict([new("weight", Vector(1, 2).Reshape(1, 2)), new("bias", Vector(3))]);
        return layer;
    }

    private sealed class Chain : Module
    {
        internal List<Func<NDArray, NDArray>> Steps { get; } = [];

        protected override NDArray Forward(NDArray input) => Steps.Aggregate(input, (x, step) => step(x));
    }

    /// <summary>y = 10 (x0 + 2 x1 + 3) + 1</summary>
    private sealed class Scaled : Module
    {
        private readonly NDArray _shift = DisposeScope.Exempt(Vector(1));
        private readonly List<Module> parts = [Line()];

        internal NDArray Scale { get; } = Parameter(Vector(10));

        [field: NonSerialized]
        internal Module Stranger { get; } = Line();

        internal List<Module> Parts => parts;

        protected override NDArray Forward(NDArray input) => parts[0].Call(input) * Scale + _shift;
    }

    private sealed class Collected : Module
    {
        private readonly IReadOnlyList<(Dense Layer, int Factor)> stages = [(Line(), 2)];
        private readonly Dictionary<string, Dense> heads = new() { ["only"] = Line() };

        protected override NDArray Forward(NDArray input) =>
            stages[0].Layer.Call(input) * stages[0].Factor + heads["only"].Call(input);
    }

    private sealed class Pooled : Module
    {
        private readonly Embedding words = new(3, 1);

        protected override NDArray[] Forward(NDArray[] inputs) =>
            [(words.Call(inputs[0]) * inputs[1].Cast(DType.Float32).Unsqueeze(-1)).Sum(axis: 1)];
    }

    private sealed class Doubled() : Dense(2, 1)
    {
        protected override NDArray Forward(NDArray input) => 2 * base.Forward(input);
    }
}
