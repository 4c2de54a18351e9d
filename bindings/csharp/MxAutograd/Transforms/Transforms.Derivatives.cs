using static MxAutograd.Native;

namespace MxAutograd;

// Derivatives are taken by the inputs alone. Arrays that the function closes over are held fixed.
public static unsafe partial class Transforms
{
    /// <summary>A function's results, and the gradient of the first, which is one number, by each input.</summary>
    /// <remarks>No gradient buffer is touched. While recording, what it gives can be differentiated again.</remarks>
    public static (NDArray[] Values, NDArray[] Gradients) ValueAndGrad(ArrayFunction function, params NDArray[] inputs)
    {
        ArgumentNullException.ThrowIfNull(function);
        using var valid = new HandleList(inputs, nameof(inputs));
        using var temporaries = new DisposeScope();
        bool nested = Autograd.IsRecording, training = Autograd.IsTraining;
        NDArray[] variables, values;
        using (Autograd.Record(training))
        {
            variables = Array.ConvertAll(inputs, input => NewVariable(input, nested));
            values = function([.. variables]);
        }
        if (values is not [{ Size: 1 } value, ..])
        {
            throw new ArgumentException(
                $"Expected one number as the first result, got {values?.FirstOrDefault()?.Shape}.", nameof(function));
        }
        Check(MXAGIsInGraph(value.Handle, out byte isInGraph));
        NDArray[] gradients = isInGraph == 0
            ? Array.ConvertAll(variables, variable => variable.Detach().ZerosLike())
            : Autograd.Grad([value], variables, createGraph: nested, trainMode: training, zerosIfUnreached: true);
        return (
            Array.ConvertAll(values, result => temporaries.Keep(nested ? result : result.Detach())),
            Array.ConvertAll(gradients, temporaries.Keep));
    }

    /// <summary>A function's one number, and its gradient.</summary>
    public static (NDArray Value, NDArray Gradient) ValueAndGrad(Func<NDArray, NDArray> function, NDArray input)
    {
        var (values, gradients) = ValueAndGrad(OnLists(function), input);
        return (values[0], gradients[0]);
    }

    /// <summary>A function's results, and their derivatives along the tangents, in forward mode.</summary>
    /// <param name="function">It runs once, and may read values.</param>
    /// <param name="inputs">Arrays of floats.</param>
    /// <param name="tangents">One like each input, or null for zeros.</param>
    public static (NDArray[] Values, NDArray[] Tangents) Jvp(
        ArrayFunction function, IEnumerable<NDArray> inputs, IEnumerable<NDArray?> tangents)
    {
        ArgumentNullException.ThrowIfNull(tangents);
        using HandleList at = new(inputs, nameof(inputs)), along = new(tangents, nameof(tangents), optional: true);
        along.CheckPairsWith(at, nameof(tangents), nameof(inputs));
        using var callback = new Callback(function);
        Check(MXAGJvp(at.Count, at.Values, along.Values, Callback.Function, callback.Context,
            out int count, out nint* values, out nint* slopes));
        return (NDArray.OwnAll(values, count), NDArray.OwnAll(slopes, count));
    }

    /// <summary>A function's result, and its derivative along the tangent, in forward mode.</summary>
    public static (NDArray Value, NDArray Tangent) Jvp(Func<NDArray, NDArray> function, NDArray input, NDArray tangent)
    {
        var (values, tangents) = Jvp(OnLists(function), [input], [tangent]);
        return (values[0], tangents[0]);
    }

    /// <summary>Entry <c>[k][i]</c> is the derivative of result k by input i, with the axes of both in that order.
    /// </summary>
    public static NDArray[][] Jacobian(
        ArrayFunction function, IEnumerable<NDArray> inputs, JacobianMode mode = JacobianMode.Cheaper)
    {
        using var at = new HandleList(inputs, nameof(inputs));
        using var callback = new Callback(function);
        Check(MXAGJacobian(
            at.Count, at.Values, Callback.Function, callback.Context, mode, out int count, out nint* blocks));
        return Rows(blocks, count, at.Count);
    }

    /// <summary>The derivative of each element of the result, with the result's axes and then the input's.</summary>
    public static NDArray Jacobian(
        Func<NDArray, NDArray> function, NDArray input, JacobianMode mode = JacobianMode.Cheaper) =>
        Jacobian(OnLists(function), [input], mode)[0][0];

    /// <summary>Entry <c>[j][i]</c> is the second derivative of the function's one number by inputs j and i.</summary>
    public static NDArray[][] Hessian(ArrayFunction function, IEnumerable<NDArray> inputs)
    {
        using var at = new HandleList(inputs, nameof(inputs));
        using var callback = new Callback(function);
        Check(MXAGHessian(at.Count, at.Values, Callback.Function, callback.Context, out nint* blocks));
        return Rows(blocks, at.Count, at.Count);
    }

    /// <summary>The second derivatives of the function's one number, with the input's axes twice.</summary>
    public static NDArray Hessian(Func<NDArray, NDArray> function, NDArray input) =>
        Hessian(OnLists(function), [input])[0][0];

    /// <summary>Compares derivatives up to an order with finite differences, on float64 copies of the inputs.</summary>
    /// <exception cref="MxAutogradException">Of the kind AssertionError: they differ by more than
    /// <c>atol + rtol * |difference quotient|</c>. The message names the order and the array.</exception>
    public static void GradCheck(
        ArrayFunction function,
        IEnumerable<NDArray> inputs,
        int order = 1,
        double eps = 1e-6,
        double atol = 1e-5,
        double rtol = 1e-5)
    {
        using var at = new HandleList(inputs, nameof(inputs));
        using var callback = new Callback(function);
        Check(MXAGGradCheck(at.Count, at.Values, Callback.Function, callback.Context, order, eps, atol, rtol));
    }

    /// <summary>The same for a function of one array.</summary>
    public static void GradCheck(
        Func<NDArray, NDArray> function,
        NDArray input,
        int order = 1,
        double eps = 1e-6,
        double atol = 1e-5,
        double rtol = 1e-5) => GradCheck(OnLists(function), [input], order, eps, atol, rtol);

    /// <summary>A new recorded array with the input's values. Inside a recording, it keeps the input's history too.
    /// </summary>
    private static NDArray NewVariable(NDArray input, bool nested) =>
        nested ? input - input.Detach().ZerosLike().AttachGrad(OpGradReq.Null) : input.Detach().AttachGrad();

    private static NDArray[][] Rows(nint* blocks, int rows, int width)
    {
        NDArray[] all = NDArray.OwnAll(blocks, rows * width);
        return [.. Enumerable.Range(0, rows).Select(row => all[(row * width)..((row + 1) * width)])];
    }
}
