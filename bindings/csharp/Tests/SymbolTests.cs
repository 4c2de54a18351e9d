namespace MxAutograd.Tests;

internal static class SymbolTests
{
    private static readonly string[] Parameters = ["fc_weight", "fc_bias", "bn_gamma", "bn_beta"];

    private static Symbol Dense => Symbol.Variable("data").FullyConnected(numHidden: 2, name: "fc");

    private static Executor Bind(
        Shape data,
        Executor? lender = null,
        Dictionary<string, NDArray>? pool = null,
        DType dtype = DType.Float32,
        Action<string>? logger = null) => Executor.BindExec(
            Dense.BatchNorm(name: "bn"), Context.Cpu(), new Dictionary<string, Shape> { ["data"] = data }, Parameters,
            needGrad: true, lender, pool, new Dictionary<string, DType> { ["data"] = dtype }, logger);

    public static void ListsInferenceAndFiles() => WithFile(path =>
    {
        Dense.BatchNorm(name: "bn").Save(path);
        var net = Symbol.FromJson(Symbol.Load(path).ToJson());
        Expect.Sequence(["data", .. Parameters], net.ListArguments());
        Expect.Sequence(["bn_moving_mean", "bn_moving_var"], net.ListAuxiliaryStates());
        Expect.Equal("fc", net.GetInternals()["fc_output"].Name);
        var shapes = net.InferShape(new Dictionary<string, Shape> { ["data"] = (5, 3) });
        Expect.Sequence<Shape>([(5, 3), (2, 3), 2, 2, 2], shapes.Arguments);
        Expect.Sequence<Shape>([(5, 2)], shapes.Outputs);
        Expect.Throws<ArgumentException>("do not determine", () => net.InferShape(new Dictionary<string, Shape>()));
    });

    public static void ControlCharactersAreNotPrinted() =>
        Expect.True(Symbol.Variable("a\u001b[2J\u009b\u0100").ToString().Contains("a?[2J?\u0100"));

    public static void InputsThatAreLeftOutBecomeVariables()
    {
        Symbol net = Symbol.Variable("x").FullyConnected(2, bias: Symbol.Variable("b"), name: "fc");
        Expect.Sequence(["x", "fc_weight", "b"], net.ListArguments());
    }

    public static void ALongKeepsAllItsBits()
    {
        const long Odd = (1L << 60) + 1;
        using var op = new CachedOp(Odd - Symbol.Variable("u"));
        Expect.Equal(Odd - 2, op.Call(NDArray.FromArray([2L]))[0].ToScalar<long>());
    }

    public static void ACachedOpHasManyOutputsAndServesManyThreads()
    {
        Symbol u = Symbol.Variable("u");
        using var op = new CachedOp(
            Symbol.Group([1 - u, 6 / u, -u.Pow(2), u * u + 1]),
            new Dictionary<string, string> { ["static_alloc"] = "1" });
        Parallel.For(1, 200, n =>
        {
            NDArray[] outputs = op.Call(Vector(n));
            Expect.Values([1 - n, 6.0 / n, -n * n, n * n + 1], ND.Concat(outputs, dim: 0));
            Expect.True(outputs.All(output => output.StorageType == StorageType.Default));
        });
    }

    public static void ACachedOpsOutputsHaveTheirOwnStorageTypes()
    {
        Symbol u = Symbol.Variable("u");
        using var op = new CachedOp(Symbol.Group([u.CastStorage(StorageType.Csr), u + 1]));
        NDArray[] outputs = op.Call(new List<NDArray> { NDArray.FromArray([0f, 2], 1, 2) });
        Expect.Sequence([StorageType.Csr, StorageType.Default], outputs.Select(output => output.StorageType));
        Expect.Values([0, 2], outputs[0]);
    }

    public static void BindExecGivesGradientsToAllButTheInputs()
    {
        var shapes = new Dictionary<string, long[]> { ["data"] = [1, 2] };
        Expect.Equal(0, Executor.BindExec(Dense, Context.Cpu(), shapes, Parameters).GradDict.Count);
        Executor bound;
        using (new DisposeScope()) bound = Executor.BindExec(Dense, Context.Cpu(), shapes, ["fc_weight"], true);
        Expect.Sequence(["fc_weight", "fc_bias"], bound.GradDict.Keys);
        bound.ArgDict["data"].CopyFrom([1f, 2]);
        bound.ArgDict["fc_weight"].CopyFrom([1f, 2, 3, 4]);
        Expect.Values([5, 11], bound.Forward(isTrain: true)[0]);
        bound.Backward([Vector(1, 10).Reshape(1, 2)]);
        Expect.Values([1, 2, 10, 20], bound.GradDict["fc_weight"]);
        Expect.Values([1, 10], bound.GradDict["fc_bias"]);
    }

    public static void BindExecBorrowsFromItsBaseAndOutlivesIt()
    {
        Executor first = Bind((4, 3)), second = Bind((2, 3), first);
        first.ArgDict["fc_bias"].CopyFrom([1f, 2]);
        first.GradDict["fc_bias"].CopyFrom([3f, 4]);
        first.AuxDict["bn_moving_mean"].CopyFrom([5f, 6]);
        Expect.Throws<ArgumentException>("fc_weight as (2, 7)", () => Bind((4, 7), first));
        Expect.Throws<ArgumentException>("of Float64", () => Bind((4, 3), first, dtype: DType.Float64));
        first.Dispose();
        Expect.Values([1, 2], second.ArgDict["fc_bias"]);
        Expect.Values([3, 4], second.GradDict["fc_bias"]);
        Expect.Values([5, 6], second.AuxDict["bn_moving_mean"]);
    }

    public static void BindExecReusesASharedArrayThatIsLargeEnough()
    {
        Dictionary<string, NDArray> pool = [];
        List<string> log = [];
        Executor first = Bind((3, 1), pool: pool, logger: log.Add);
        Executor smaller = Bind((2, 1), first, pool, logger: log.Add);
        smaller.ArgDict["data"].CopyFrom([7f, 8]);
        Expect.Values([7, 8, 0], first.ArgDict["data"]);
        Expect.Equal(0, log.Count);
        Bind((4, 1), first, pool, logger: log.Add).ArgDict["data"].CopyFrom([1f, 2, 3, 4]);
        Expect.True(log.Single().Contains("too small for (4, 1)"));
        Expect.Values([1, 2, 3, 4], pool["data"]);
        Expect.Values([7, 8, 0], first.ArgDict["data"]);
        Expect.Throws<ArgumentException>("of Float64", () => Bind((1, 1), pool: pool, dtype: DType.Float64));
    }
}
