using static MxAutograd.Native;

namespace MxAutograd;

/// <summary>A function that runs as one compiled graph: see <see cref="Transforms.Jit(ArrayFunction)"/>.</summary>
/// <remarks>The function itself runs once for each mode and each set of shapes and types, on arrays without values, so
/// it cannot read one or write to an outside array. It may be a whole training step. Arrays that it closes over stay
/// live inputs, and other values are fixed at the capture. Any number of threads may call it at once.</remarks>
public sealed unsafe class JitFunction : NativeObject
{
    // The library's captures are told apart by shapes and modes alone, so one key serves.
    private const long Key = 0;

    private readonly ArrayFunction function;
    private readonly ClosureWatch closure = new();

    internal JitFunction(ArrayFunction function) : base(Create(function)) => this.function = function;

    internal Delegate Function => function;

    /// <summary>Gives what the function gives for these inputs. While recording, the call is one step.</summary>
    public NDArray[] Call(params NDArray[] inputs)
    {
        using var list = new HandleList(inputs, nameof(inputs));
        if (MXAGIsCapturing() != 0) return function(inputs);
        closure.IfChanged(this, static self => Check(MXAGJitForget(self.Handle, Key)));
        return Run(list, 0, 0) ?? CallWithFunction(list, inputs);
    }

    private static Handle Create(ArrayFunction function)
    {
        ArgumentNullException.ThrowIfNull(function);
        Check(MXAGJitCreate(out nint created));
        return new(created, &MXAGJitFree);
    }

    /// <summary>Without a callback, it gives null unless a capture fits.</summary>
    private NDArray[]? Run(HandleList inputs, nint callback, nint context)
    {
        long form = 0;
        Check(MXAGJitCall(Handle, Key, inputs.Count, inputs.Values, callback, context, null, ref form,
            out int count, out nint* made));
        return count < 0 ? null : NDArray.OwnAll(made, count);
    }

    private NDArray[] CallWithFunction(HandleList list, NDArray[] inputs)
    {
        HashSet<object>? used = null;
        NDArray[] Noted(NDArray[] given) => MXAGIsCapturing() == 0
            ? function(given)
            : ClosureWatch.NoteUses(function, given, used = new(ReferenceEqualityComparer.Instance));
        using var callback = new Callback(Callback.OnCallersArrays(Noted, inputs));
        try
        {
            return Run(list, Callback.Function, callback.Context)!;
        }
        finally
        {
            if (used is not null) closure.Add(function, used);
        }
    }
}
