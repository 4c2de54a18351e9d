using static MxAutograd.Native;

namespace MxAutograd;

/// <summary>Loops and branches that are compiled once, whatever the number of steps.</summary>
/// <remarks>Each function runs once, as that of a <see cref="JitFunction"/> does. Carries must keep their shapes and
/// types. Gradients of any order reach the carries, the rows, the operands and the arrays that the functions close
/// over.</remarks>
public static unsafe class Loops
{
    /// <summary>Runs a step for each row of the sequences, and gives the last carries and each result, stacked.
    /// </summary>
    /// <param name="body">Takes the carries and a row of each sequence, and gives the next carries and any results.
    /// </param>
    /// <param name="carries">Their values before the first step.</param>
    /// <param name="sequences">Arrays of one length along their first axis.</param>
    /// <param name="length">The number of steps, which is needed only without sequences.</param>
    /// <param name="reverse">Reads and writes the rows from the last to the first.</param>
    public static (NDArray[] Carries, NDArray[] Results) Scan(
        Func<NDArray[], NDArray[], (NDArray[] Carries, NDArray[] Results)> body,
        NDArray[] carries,
        NDArray[] sequences,
        long? length = null,
        bool reverse = false)
    {
        ArgumentNullException.ThrowIfNull(body);
        ArgumentOutOfRangeException.ThrowIfNegative(length ?? 0, nameof(length));
        using HandleList first = new(carries, nameof(carries)), rows = new(sequences, nameof(sequences));
        int width = carries.Length;
        using var step = new Callback(inputs =>
        {
            var (next, results) = body(inputs[..width], inputs[width..]);
            return next.Length == width
                ? [.. next, .. results]
                : throw new ArgumentException($"Expected it to give {width} carries, got {next.Length}.", nameof(body));
        });
        Check(MXAGScan(Callback.Function, step.Context, width + rows.Count, [.. first.Values!, .. rows.Values!], width,
            length ?? -1, reverse ? LoopReverse : 0, out int count, out nint* made));
        NDArray[] outputs = NDArray.OwnAll(made, count);
        return (outputs[..width], outputs[width..]);
    }

    /// <summary>The same with one carry, one sequence and one result.</summary>
    public static (NDArray Carry, NDArray Results) Scan(
        Func<NDArray, NDArray, (NDArray Carry, NDArray Result)> body,
        NDArray carry,
        NDArray sequence,
        bool reverse = false)
    {
        ArgumentNullException.ThrowIfNull(body);
        (NDArray[], NDArray[]) Step(NDArray[] carries, NDArray[] rows)
        {
            var (next, result) = body(carries[0], rows[0]);
            return ([next], [result]);
        }
        var (last, stacks) = Scan(Step, [carry], [sequence], reverse: reverse);
        return (last[0], stacks[0]);
    }

    /// <summary>Replaces the carries with what <paramref name="body"/> gives for an Int64 counter and them, for each
    /// value from <paramref name="lower"/> up to, but without, <paramref name="upper"/>.</summary>
    public static NDArray[] For(
        long lower, long upper, Func<NDArray, NDArray[], NDArray[]> body, params NDArray[] carries) =>
        Count(lower, upper, [null, null], body, carries);

    /// <summary>The same with bounds that are arrays of one integer, and so may vary between calls of a compiled graph.
    /// </summary>
    public static NDArray[] For(
        NDArray lower, NDArray upper, Func<NDArray, NDArray[], NDArray[]> body, params NDArray[] carries)
    {
        ArgumentNullException.ThrowIfNull(lower);
        ArgumentNullException.ThrowIfNull(upper);
        return Count(0, 0, [lower, upper], body, carries);
    }

    /// <summary>Replaces the carries with what <paramref name="body"/> gives for them, while the one element that
    /// <paramref name="condition"/> gives is not 0.</summary>
    public static NDArray[] While(Func<NDArray[], NDArray> condition, ArrayFunction body, params NDArray[] carries)
    {
        ArgumentNullException.ThrowIfNull(condition);
        using var first = new HandleList(carries, nameof(carries));
        using Callback test = new(inputs => [condition(inputs)]), step = new(body);
        Check(MXAGWhileLoop(Callback.Function, test.Context, Callback.Function, step.Context, first.Count, first.Values,
            out int count, out nint* made));
        return NDArray.OwnAll(made, count);
    }

    /// <summary>What <paramref name="ifTrue"/> gives for the operands if the condition's one element is not 0, and
    /// otherwise what <paramref name="ifFalse"/> gives. Both must give the same shapes and types, but only the chosen
    /// one is computed.</summary>
    public static NDArray[] Cond(
        NDArray condition, ArrayFunction ifTrue, ArrayFunction ifFalse, params NDArray[] operands)
    {
        ArgumentNullException.ThrowIfNull(condition);
        using var given = new HandleList(operands, nameof(operands));
        using Callback yes = new(ifTrue), no = new(ifFalse);
        Check(MXAGCond(condition.Handle, Callback.Function, yes.Context, Callback.Function, no.Context,
            given.Count, given.Values, out int count, out nint* made));
        return NDArray.OwnAll(made, count);
    }

    private static NDArray[] Count(
        long lower, long upper, NDArray?[] arrays, Func<NDArray, NDArray[], NDArray[]> body, NDArray[] carries)
    {
        ArgumentNullException.ThrowIfNull(body);
        using HandleList first = new(carries, nameof(carries)), bounds = new(arrays, nameof(arrays), optional: true);
        using var step = new Callback(inputs => body(inputs[0], inputs[1..]));
        Check(MXAGForLoop(Callback.Function, step.Context, first.Count, first.Values,
            lower, bounds.Values![0], upper, bounds.Values[1], 0, out int count, out nint* made));
        return NDArray.OwnAll(made, count);
    }
}
