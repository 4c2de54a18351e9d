using static MxAutograd.Native;

namespace MxAutograd.NN;

/// <summary>A function of arrays with named parameters. Derive from it, keep layers in fields, and override one form
/// of <c>Forward</c>.</summary>
/// <remarks>Every field or automatic property that holds a module or an array is a member, under its own name less any
/// leading underscore. So is each item of a list, tuple or dictionary there, as "blocks.0". <c>[NonSerialized]</c>
/// leaves a field out. An array is a parameter if it is a variable, and otherwise a state. Any number of threads may
/// call one module.</remarks>
[System.Diagnostics.CodeAnalysis.SuppressMessage("Naming", "CA1716", Justification = "Every binding has this name.")]
public abstract unsafe partial class Module : NativeObject
{
    private JitFunction? compiled;

    /// <summary>A module whose members are its fields.</summary>
    protected Module() : this(null) { }

    // A base class's constructor cannot ask for GetType(), so a container is made inside this one.
    private protected Module(Handle? layer) : base(layer ?? new(0, &MXAGModuleFree))
    {
        if (layer is not null) return;
        Check(MXAGModuleCreate("Module", 1, ["title"], [GetType().Name], out nint container, out _, out _));
        System.Runtime.InteropServices.Marshal.InitHandle(Handle, container);
    }

    /// <summary>Whether a call would train now. Until <see cref="Train"/> or <see cref="Eval"/>, that is
    /// <see cref="Autograd.IsTraining"/>.</summary>
    public bool IsTraining
    {
        get
        {
            Check(MXAGModuleIsTraining(Handle, out int isTraining));
            return isTraining != 0;
        }
    }

    /// <summary>Runs a module that has one input and one result.</summary>
    public NDArray Call(NDArray input) => Call([input ?? throw new ArgumentNullException(nameof(input))]);

    /// <summary>Runs the module. The results convert to an array if there is one, and can be deconstructed.</summary>
    public Outputs Call(params NDArray?[] inputs)
    {
        ArgumentNullException.ThrowIfNull(inputs);
        ObjectDisposedException.ThrowIf(IsDisposed, this);
        ClosureWatch.NoteUse(this);
        return new(compiled is null || inputs.Contains(null) ? Forward(inputs!) : compiled.Call(inputs!));
    }

    /// <summary>Makes later calls run as one graph, by the rules of <see cref="JitFunction"/>.</summary>
    /// <returns>This module.</returns>
    public Module Compile()
    {
        compiled ??= Transforms.Jit((ArrayFunction)Forward);
        return this;
    }

    /// <summary>Makes this module and those in it train, whatever the mode of the caller.</summary>
    /// <returns>This module.</returns>
    public Module Train() => SetMode(ModuleMode.Trains);

    /// <summary>Makes them predict, even while recording: no dropout, and running statistics.</summary>
    /// <returns>This module.</returns>
    public Module Eval() => SetMode(ModuleMode.Predicts);

    /// <summary>Makes them follow <see cref="Autograd.IsTraining"/> again, as they do at first.</summary>
    /// <returns>This module.</returns>
    public Module FollowCallersMode() => SetMode(ModuleMode.FollowsThread);

    /// <summary>Runs a loss while recording, and gives its gradient by each parameter that is not frozen, for
    /// <see cref="Optimizer"/>'s <c>Step</c>. No gradient buffer is touched.</summary>
    /// <param name="loss">Calls this module, and gives one number.</param>
    /// <param name="trainMode">The mode that it runs in.</param>
    /// <remarks>While recording, what it gives can be differentiated again.</remarks>
    public (NDArray Value, IReadOnlyDictionary<string, NDArray> Gradients) ValueAndGrad(
        Func<NDArray> loss, bool trainMode = true)
    {
        ArgumentNullException.ThrowIfNull(loss);
        using var temporaries = new DisposeScope();
        bool nested = Autograd.IsRecording;
        NDArray value;
        using (Autograd.Record(trainMode)) value = loss();
        if (value is not { Size: 1 })
        {
            throw new ArgumentException($"Expected one number, got {value?.Shape}.", nameof(loss));
        }
        Dictionary<string, NDArray> wanted =
            Distinct(kind => kind == ArrayKind.Parameter).Where(named => named.Value.Exists).ToDictionary();
        NDArray[] gradients =
            Autograd.Grad([value], wanted.Values, createGraph: nested, trainMode: trainMode, zerosIfUnreached: true);
        return (
            temporaries.Keep(nested ? value : value.Detach()),
            wanted.Keys.Zip(gradients.Select(temporaries.Keep)).ToDictionary());
    }

    /// <summary>A line for each module and array, and the count of parameters.</summary>
    public override string ToString()
    {
        if (IsDisposed) return $"<{GetType().Name} disposed>";
        Check(MXAGModuleSummary(Synchronized(), out byte* text));
        GC.KeepAlive(this);
        return Text(text);
    }

    /// <summary>Frees this module and all its members, including any that it shares with another.</summary>
    [System.Diagnostics.CodeAnalysis.SuppressMessage("Usage", "CA1816", Justification = "Only Handle has a finalizer.")]
    public override void Dispose()
    {
        if (IsDisposed || isTwin) return;
        base.Dispose();
        compiled?.Dispose();
        foreach (NativeObject member in Members().Values) member.Dispose();
    }

    /// <summary>Makes an array fit to be a parameter: a variable that no <see cref="DisposeScope"/> frees.</summary>
    protected static NDArray Parameter(NDArray initial) => DisposeScope.Exempt(initial).AttachGrad();

    /// <summary>The forward pass of a module that has one input and one result.</summary>
    protected virtual NDArray Forward(NDArray input) =>
        throw new NotSupportedException($"{GetType().Name} has no {nameof(Forward)} that takes one input.");

    /// <summary>The forward pass of any other module.</summary>
    protected virtual NDArray[] Forward(NDArray[] inputs) => inputs.Length == 1
        ? [Forward(inputs[0])]
        : throw new ArgumentException($"{GetType().Name} expected 1 input, got {inputs.Length}.", nameof(inputs));

    private Module SetMode(ModuleMode mode)
    {
        Check(MXAGModuleSetMode(Synchronized(), mode));
        return this;
    }
}
