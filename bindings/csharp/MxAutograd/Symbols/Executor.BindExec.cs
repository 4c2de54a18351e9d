using static MxAutograd.Native;

namespace MxAutograd;

public sealed unsafe partial class Executor
{
    private const int StrictBinding = 1;

    /// <summary>Infers shapes and types, makes or borrows the arrays, and binds them. Executors for inputs of different
    /// sizes, as in bucketing, can so train one set of parameters. New arrays hold zeros.</summary>
    /// <param name="symbol">The graph.</param>
    /// <param name="ctx">The device.</param>
    /// <param name="inputShapes">The shapes of the data and labels.</param>
    /// <param name="paramNames">The arguments that are parameters.</param>
    /// <param name="needGrad">Gives a gradient to every argument that is not in <paramref name="inputShapes"/>.</param>
    /// <param name="baseExec">Lends its parameters, their gradients and its auxiliary states.</param>
    /// <param name="sharedDataArrays">Storage for the arguments that are not parameters. One that is large enough is
    /// reused. Otherwise a new one is stored here, in no dispose scope.</param>
    /// <param name="inputTypes">The types of the inputs, where they are not float32.</param>
    /// <param name="logger">Is told when a shared array is too small. The default is <see cref="Library.Warning"/>.
    /// </param>
    /// <exception cref="ArgumentException">An array to borrow is missing, or has another shape or type.</exception>
    public static Executor BindExec(
        Symbol symbol,
        Context ctx,
        IReadOnlyDictionary<string, Shape> inputShapes,
        IEnumerable<string> paramNames,
        bool needGrad = false,
        Executor? baseExec = null,
        IDictionary<string, NDArray>? sharedDataArrays = null,
        IReadOnlyDictionary<string, DType>? inputTypes = null,
        Action<string>? logger = null)
    {
        ArgumentNullException.ThrowIfNull(symbol);
        ArgumentNullException.ThrowIfNull(inputShapes);
        ArgumentNullException.ThrowIfNull(paramNames);
        var types = inputTypes?.ToDictionary() ?? [];
        foreach (string input in inputShapes.Keys) types.TryAdd(input, DType.Float32);
        symbol.InferShape(inputShapes); // for its exception
        (long[] starts, long[] sizes) = Shape.Flatten(inputShapes.Values);
        string[] names = symbol.ListArguments(), stateNames = symbol.ListAuxiliaryStates();
        string[] parameters = [.. paramNames.Distinct()], trained = needGrad ? [.. names.Except(inputShapes.Keys)] : [];
        using HandleList pool = Flatten(sharedDataArrays, out string[] poolNames);
        CheckBinding(MXAGExecutorSimpleBind(
            symbol.Handle, Context.CpuDeviceType, ctx.DeviceId, inputShapes.Count, [.. inputShapes.Keys], starts, sizes,
            types.Count, [.. types.Keys], types.Values.ToArray(), trained.Length, trained,
            Array.ConvertAll(trained, _ => "write"), parameters.Length, parameters, pool.Count, poolNames, pool.Values,
            baseExec?.Raw ?? 0, StrictBinding, out nint* made, out nint handle));
        GC.KeepAlive(baseExec);
        var executor = new Executor(
            handle, Own(names, made), Own(names, made + names.Length), Own(stateNames, made + 2 * names.Length));
        if (sharedDataArrays is not null)
        {
            executor.Restock(sharedDataArrays, names.Except(parameters), logger ?? Library.Warn);
        }
        return executor;
    }

    /// <summary>The same, with each shape as an array of sizes.</summary>
    public static Executor BindExec(
        Symbol symbol,
        Context ctx,
        IReadOnlyDictionary<string, long[]> inputShapes,
        IEnumerable<string> paramNames,
        bool needGrad = false,
        Executor? baseExec = null,
        IDictionary<string, NDArray>? sharedDataArrays = null,
        IReadOnlyDictionary<string, DType>? inputTypes = null,
        Action<string>? logger = null) => BindExec(
            symbol, ctx, inputShapes.ToDictionary(input => input.Key, input => new Shape(input.Value)), paramNames,
            needGrad, baseExec, sharedDataArrays, inputTypes, logger);

    private static Dictionary<string, NDArray> Own(string[] names, nint* handles)
    {
        Dictionary<string, NDArray> arrays = [];
        for (int i = 0; i < names.Length; i++)
        {
            if (handles[i] != 0) arrays[names[i]] = DisposeScope.Exempt(new(handles[i]));
        }
        return arrays;
    }

    /// <summary>Stores in the pool those arguments that the library could not cut from it.</summary>
    private void Restock(IDictionary<string, NDArray> pool, IEnumerable<string> names, Action<string> logger)
    {
        foreach (string name in names)
        {
            NDArray bound = ArgDict[name];
            if (pool.TryGetValue(name, out NDArray? stored))
            {
                if (stored.DType != bound.DType)
                {
                    string expected = $"{name} as {bound.Shape} of {bound.DType}";
                    Dispose();
                    throw new ArgumentException($"Expected {expected} in sharedDataArrays, got {stored.DType}.");
                }
                if (stored.Size >= bound.Size) continue;
                logger($"The shared array {name} has shape {stored.Shape}, too small for {bound.Shape}, so a larger " +
                    "one is allocated. Bind the largest bucket first to share its memory.");
            }
            pool[name] = bound.Share();
        }
    }
}
