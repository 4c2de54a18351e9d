using static MxAutograd.Native;
using Arrays = System.Collections.Generic.IReadOnlyDictionary<string, MxAutograd.NDArray>;

namespace MxAutograd;

/// <summary>A Symbol bound to its arrays. It has its own objects for them, which it disposes.</summary>
public sealed unsafe partial class Executor : NativeObject
{
    /// <summary>Binds a Symbol to arrays, by name.</summary>
    /// <param name="symbol">The graph.</param>
    /// <param name="ctx">The device.</param>
    /// <param name="args">An array for each argument.</param>
    /// <param name="argsGrad">A buffer for each argument that is to get a gradient.</param>
    /// <param name="req">What <see cref="Backward"/> does with those buffers.</param>
    /// <param name="auxStates">An array for each auxiliary state.</param>
    /// <param name="sharedExec">An executor that never runs at the same time, to share working memory with.</param>
    public Executor(
        Symbol symbol,
        Context ctx,
        IReadOnlyDictionary<string, NDArray> args,
        IReadOnlyDictionary<string, NDArray>? argsGrad = null,
        OpGradReq req = OpGradReq.Write,
        IReadOnlyDictionary<string, NDArray>? auxStates = null,
        Executor? sharedExec = null)
        : this(
            Bind(symbol, ctx, args, argsGrad, req, auxStates, sharedExec), Share(symbol.ListArguments(), args),
            Share(symbol.ListArguments(), argsGrad), Share(symbol.ListAuxiliaryStates(), auxStates))
    { }

    private Executor(nint handle, Arrays args, Arrays gradients, Arrays states) : base(new(handle, &MXExecutorFree))
    {
        (ArgDict, GradDict, AuxDict) = (args, gradients, states);
        Check(MXExecutorOutputs(Handle, out int count, out nint* outputs));
        Outputs = Array.ConvertAll(NDArray.OwnAll(outputs, count), DisposeScope.Exempt);
    }

    /// <summary>The arguments. Write to them to feed the next pass.</summary>
    public IReadOnlyDictionary<string, NDArray> ArgDict { get; }

    /// <summary>The gradients of those arguments that get one.</summary>
    public IReadOnlyDictionary<string, NDArray> GradDict { get; }

    /// <summary>The auxiliary states.</summary>
    public IReadOnlyDictionary<string, NDArray> AuxDict { get; }

    /// <summary>The arrays that every forward pass writes.</summary>
    public IReadOnlyList<NDArray> Outputs { get; }

    /// <summary>Runs the graph on the bound arrays. It is never recorded.</summary>
    /// <returns><see cref="Outputs"/>.</returns>
    public IReadOnlyList<NDArray> Forward(bool isTrain = false)
    {
        Check(MXExecutorForward(Handle, isTrain));
        return Outputs;
    }

    /// <summary>Puts the gradients of the last forward pass in <see cref="GradDict"/>.</summary>
    /// <param name="headGrads">The gradient that arrives at each output. A loss head needs none.</param>
    public void Backward(IEnumerable<NDArray?>? headGrads = null)
    {
        using var arriving = new HandleList(headGrads, nameof(headGrads), optional: true);
        Check(MXExecutorBackward(Handle, arriving.Count, arriving.Values));
    }

    /// <summary>The plan, one kernel to a line, and the memory that it needs.</summary>
    public override string ToString()
    {
        if (IsDisposed) return "<Executor disposed>";
        Check(MXExecutorPrint(Handle, out byte* text));
        return Text(text);
    }

    /// <inheritdoc/>
    public override void Dispose()
    {
        base.Dispose();
        foreach (NDArray array in Outputs.Concat(ArgDict.Concat(GradDict).Concat(AuxDict).Select(pair => pair.Value)))
        {
            array.Dispose();
        }
    }

    private static nint Bind(
        Symbol symbol, Context ctx, Arrays args, Arrays? argsGrad, OpGradReq req, Arrays? auxStates, Executor? shared)
    {
        using HandleList arguments = Flatten(args, out string[] names);
        using HandleList gradients = Flatten(argsGrad, out string[] gradientNames);
        using HandleList states = Flatten(auxStates, out string[] stateNames);
        CheckBinding(MXAGExecutorBind(
            symbol.Handle, Context.CpuDeviceType, ctx.DeviceId, arguments.Count, names, arguments.Values,
            gradients.Count, gradientNames, gradients.Values, 0, null, [req.ToString().ToLowerInvariant()],
            states.Count, stateNames, states.Values, shared?.Raw ?? 0, 0, out nint executor));
        GC.KeepAlive(shared);
        return executor;
    }

    private static HandleList Flatten(IEnumerable<KeyValuePair<string, NDArray>>? arrays, out string[] names)
    {
        var entries = arrays?.Where(entry => entry.Value is not null).ToArray() ?? [];
        names = Array.ConvertAll(entries, entry => entry.Key);
        return new(entries.Select(entry => entry.Value), nameof(arrays));
    }

    /// <summary>Arrays that do not fit the Symbol are an ArgumentException, which spells types as DType does.</summary>
    private static void CheckBinding(int status)
    {
        try
        {
            Check(status);
        }
        catch (MxAutogradException error) when (error.Kind == "ValueError")
        {
            string Respell(string text, DType type) => text.Replace($" of {ParameterText.Of(type)}", $" of {type}");
            throw new ArgumentException(Enum.GetValues<DType>().Aggregate(error.Message, Respell), error);
        }
    }

    private static Dictionary<string, NDArray> Share(string[] names, Arrays? arrays) =>
        names.Distinct().Where(name => arrays?.GetValueOrDefault(name) is not null)
            .ToDictionary(name => name, name => arrays![name].Share());
}
