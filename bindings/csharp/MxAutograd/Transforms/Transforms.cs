using static MxAutograd.Native;

namespace MxAutograd;

/// <summary>Compiles, maps and differentiates functions of arrays. They nest in any order.</summary>
/// <remarks>Each has a form for one array and one result, and a form for an <see cref="ArrayFunction"/>, whose remarks
/// hold for both. The function runs on the calling thread, in the caller's training mode.</remarks>
public static unsafe partial class Transforms
{
    /// <summary>Makes a function run as one compiled graph.</summary>
    public static JitFunction Jit(ArrayFunction function) => new(function);

    /// <inheritdoc cref="Jit(ArrayFunction)"/>
    public static JitFunction Jit(Func<NDArray, NDArray> function) => new(OnLists(function));

    /// <summary>Makes a function of one item into one of many. It gives what a loop would, with the results stacked,
    /// but runs the function once, as <see cref="JitFunction"/> does.</summary>
    /// <param name="function">The function of one item.</param>
    /// <param name="inAxes">The axis along which the items lie: one for each input, or one for all. A null entry marks
    /// an input that the items share. The default is 0.</param>
    /// <param name="outAxes">The same for the results.</param>
    public static ArrayFunction Vmap(ArrayFunction function, int?[]? inAxes = null, int?[]? outAxes = null)
    {
        ArgumentNullException.ThrowIfNull(function);
        int[] from = Codes(inAxes), to = Codes(outAxes);
        return inputs => Mapped(function, inputs, from, to);
    }

    /// <summary>The same for a function of one array.</summary>
    public static Func<NDArray, NDArray> Vmap(Func<NDArray, NDArray> function, int inAxis = 0, int outAxis = 0) =>
        OnOne(Vmap(OnLists(function), [inAxis], [outAxis]));

    /// <summary>Makes a recorded call keep only its inputs. Backward runs the function again for the rest.</summary>
    /// <remarks>Backward fails if that run differs, so arrays that the function closes over must not change or be
    /// disposed before it. The graph keeps the function alive: a result stored in a variable that it closes over is
    /// not collected until backward has freed the graph.</remarks>
    public static ArrayFunction Checkpoint(ArrayFunction function)
    {
        ArgumentNullException.ThrowIfNull(function);
        return inputs => Autograd.IsRecording && MXAGIsCapturing() == 0 ? Kept(function, inputs) : function(inputs);
    }

    /// <inheritdoc cref="Checkpoint(ArrayFunction)"/>
    public static Func<NDArray, NDArray> Checkpoint(Func<NDArray, NDArray> function) =>
        OnOne(Checkpoint(OnLists(function)));

    internal static ArrayFunction OnLists(Func<NDArray, NDArray> function)
    {
        ArgumentNullException.ThrowIfNull(function);
        return inputs => inputs.Length == 1
            ? [function(inputs[0])]
            : throw new ArgumentException($"Expected 1 input, got {inputs.Length}.", nameof(inputs));
    }

    private static Func<NDArray, NDArray> OnOne(ArrayFunction function) => input => function(input)[0];

    private static int[] Codes(int?[]? axes) => Array.ConvertAll(axes ?? [0], axis => axis ?? NoAxis);

    private static NDArray[] Mapped(ArrayFunction function, NDArray[] inputs, int[] inAxes, int[] outAxes)
    {
        using var list = new HandleList(inputs, nameof(inputs));
        using var callback = new Callback(function);
        fixed (int* inValues = inAxes, outValues = outAxes)
        {
            Axes from = new() { Count = inAxes.Length, Values = inValues };
            Axes to = new() { Count = outAxes.Length, Values = outValues };
            Check(MXAGVmap(list.Count, list.Values, &from, Callback.Function, callback.Context, &to,
                out int count, out nint* made));
            return NDArray.OwnAll(made, count);
        }
    }

    private static NDArray[] Kept(ArrayFunction function, NDArray[] inputs)
    {
        using var list = new HandleList(inputs, nameof(inputs));
        var callback = new Callback(Callback.OnCallersArrays(function, inputs));
        int status = MXAGCheckpoint(list.Count, list.Values, Callback.Function, Callback.Release, callback.Context,
            out int count, out nint* made);
        if (status != Success) callback.Dispose();
        Check(status);
        return NDArray.OwnAll(made, count);
    }
}
