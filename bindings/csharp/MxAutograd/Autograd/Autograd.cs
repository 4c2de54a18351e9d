using static MxAutograd.Native;
using static MxAutograd.Native.AutogradFlags;

namespace MxAutograd;

/// <summary>Records operators and differentiates them.</summary>
/// <remarks>Modes start off, and flow with the execution context: see <see cref="AutogradScope"/>.</remarks>
public static unsafe class Autograd
{
    /// <summary>Whether operators are being recorded.</summary>
    public static bool IsRecording => AutogradScope.Modes.HasFlag(Recording);

    /// <summary>Whether training mode is on, which steers Dropout and BatchNorm.</summary>
    public static bool IsTraining => AutogradScope.Modes.HasFlag(Training);

    /// <summary>Records operators until the scope is disposed.</summary>
    public static AutogradScope Record(bool trainMode = true) =>
        new(Recording | Training, Recording | If(trainMode, Training));

    /// <summary>Records nothing until the scope is disposed.</summary>
    public static AutogradScope Pause(bool trainMode = false) => new(Recording | Training, If(trainMode, Training));

    /// <summary>Turns training mode on until the scope is disposed. Recording stays as it is.</summary>
    public static AutogradScope TrainMode() => new(Training, Training);

    /// <summary>Turns training mode off until the scope is disposed. Recording stays as it is.</summary>
    public static AutogradScope PredictMode() => new(Training, None);

    /// <summary>Switches recording, and returns its previous state.</summary>
    public static bool SetIsRecording(bool isRecording) => Switch(Recording, isRecording);

    /// <summary>Switches training mode alone, and returns its previous state.</summary>
    public static bool SetIsTraining(bool isTraining) => Switch(Training, isTraining);

    /// <summary>Makes each array a variable, with no history.</summary>
    /// <param name="variables">The arrays to differentiate by.</param>
    /// <param name="gradients">A buffer for each, of the same shape and type.</param>
    /// <param name="req">What <see cref="Backward"/> does with the buffers.</param>
    public static void MarkVariables(
        IEnumerable<NDArray> variables, IEnumerable<NDArray> gradients, OpGradReq req = OpGradReq.Write)
    {
        using HandleList marked = new(variables, nameof(variables)), buffers = new(gradients, nameof(gradients));
        buffers.CheckPairsWith(marked, nameof(gradients), nameof(variables));
        OpGradReq[] requests = [.. Enumerable.Repeat(req, marked.Count)];
        Check(MXAutogradMarkVariables(marked.Count, marked.Values, requests, buffers.Values));
    }

    /// <summary>Puts the gradient of every variable that the heads reach in its buffer.</summary>
    /// <param name="heads">Recorded arrays.</param>
    /// <param name="headGrads">The gradient at each head. The list, or any entry, is null for ones.</param>
    /// <param name="retainGraph">Keeps the graph for another pass.</param>
    /// <param name="trainMode">The mode in which custom functions run backward.</param>
    /// <param name="createGraph">Records this pass, for higher derivatives, and keeps the graph.</param>
    public static void Backward(
        IEnumerable<NDArray> heads,
        IEnumerable<NDArray?>? headGrads = null,
        bool retainGraph = false,
        bool trainMode = true,
        bool createGraph = false) => Sweep(heads, headGrads, [], Flags(retainGraph, createGraph, trainMode));

    /// <summary>Returns one gradient for each variable, and touches no buffer.</summary>
    /// <param name="heads">Recorded arrays.</param>
    /// <param name="variables">Variables, or any recorded arrays, that the heads reach.</param>
    /// <param name="headGrads">The gradient at each head. The list, or any entry, is null for ones.</param>
    /// <param name="retainGraph">Keeps the graph for another pass.</param>
    /// <param name="createGraph">Records this pass, for higher derivatives, and keeps the graph.</param>
    /// <param name="trainMode">The mode in which custom functions run backward.</param>
    /// <param name="zerosIfUnreached">Gives zeros, not an error, for a variable that the heads do not reach.</param>
    public static NDArray[] Grad(
        IEnumerable<NDArray> heads,
        IEnumerable<NDArray> variables,
        IEnumerable<NDArray?>? headGrads = null,
        bool retainGraph = false,
        bool createGraph = true,
        bool trainMode = true,
        bool zerosIfUnreached = false)
    {
        ArgumentNullException.ThrowIfNull(variables);
        NDArray[] wanted = [.. variables];
        if (wanted.Length == 0) throw new ArgumentException("Expected at least one variable.", nameof(variables));
        var flags = Flags(retainGraph, createGraph, trainMode) | If(zerosIfUnreached, ZerosIfUnreached);
        return Sweep(heads, headGrads, wanted, flags);
    }

    /// <summary>The graph that recorded an array.</summary>
    public static Symbol GetSymbol(NDArray array)
    {
        Check(MXAutogradGetSymbol(array.Handle, out nint symbol));
        return new(symbol);
    }

    private static NDArray[] Sweep(
        IEnumerable<NDArray> heads, IEnumerable<NDArray?>? headGrads, NDArray[] variables, AutogradFlags flags)
    {
        using HandleList from = new(heads, nameof(heads)), to = new(variables, nameof(variables));
        using HandleList arriving = new(headGrads, nameof(headGrads), optional: true);
        arriving.CheckPairsWith(from, nameof(headGrads), nameof(heads));
        Check(MXAGAutogradBackward(
            from.Count, from.Values, arriving.Values, to.Count, to.Values, flags, out nint* made));
        return NDArray.OwnAll(made, to.Count);
    }

    private static bool Switch(AutogradFlags flag, bool on)
    {
        bool previous = AutogradScope.Modes.HasFlag(flag);
        AutogradScope.Change(flag, If(on, flag));
        return previous;
    }

    private static AutogradFlags Flags(bool retainGraph, bool createGraph, bool trainMode) =>
        If(retainGraph, RetainGraph) | If(createGraph, CreateGraph) | If(trainMode, Training);

    private static AutogradFlags If(bool condition, AutogradFlags flag) => condition ? flag : None;
}
