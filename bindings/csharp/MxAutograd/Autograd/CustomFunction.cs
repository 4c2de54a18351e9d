using System.Runtime.InteropServices;
using static MxAutograd.Native;

namespace MxAutograd;

/// <summary>An operation with your own gradient. Higher derivatives differentiate <see cref="Backward"/>.</summary>
/// <remarks>What belongs to one call travels in <c>saved</c>, so an instance may be called any number of times. The
/// graph keeps the instance alive: an output stored in one of its fields is never collected.</remarks>
public abstract unsafe class CustomFunction
{
    /// <summary>Runs <see cref="Forward"/>, and records it as one step.</summary>
    public NDArray[] Call(params NDArray[] inputs)
    {
        using var arguments = new HandleList(inputs, nameof(inputs));
        var saved = new List<NDArray>();
        NDArray[] computed;
        using (Autograd.Pause(Autograd.IsTraining)) computed = Forward([.. inputs], saved);
        using HandleList results = new(computed, nameof(Forward)), kept = new(saved, nameof(saved));

        nint context = GCHandle.ToIntPtr(GCHandle.Alloc(this));
        int status = MXAGCustomFunctionRecord(
            arguments.Count, arguments.Values, results.Count, results.Values, kept.Count, kept.Values,
            &OnBackward, Callback.Release, context, out nint* outputs);
        if (status != Success) GCHandle.FromIntPtr(context).Free();
        Check(status);
        return NDArray.OwnAll(outputs, results.Count);
    }

    /// <summary>Computes the outputs. Nothing in here is recorded.</summary>
    /// <param name="inputs">The arguments of <see cref="Call"/>.</param>
    /// <param name="saved">Add the arrays that <see cref="Backward"/> needs. An input or an output keeps its history
    /// for higher derivatives, and any other array is a constant.</param>
    protected abstract NDArray[] Forward(NDArray[] inputs, ICollection<NDArray> saved);

    /// <summary>Returns a gradient for each input, or null to stop one. An exception reaches the caller of the
    /// backward pass.</summary>
    /// <param name="outputGrads">A gradient for each output, or null if the heads do not depend on it.</param>
    /// <param name="saved">The saved arrays, with the values they had when <see cref="Forward"/> returned.</param>
    protected abstract NDArray?[] Backward(NDArray?[] outputGrads, NDArray[] saved);

    [UnmanagedCallersOnly]
    private static int OnBackward(
        int outputCount, nint* outputGrads, int savedCount, nint* saved, int inputCount, nint* inputGrads, nint context)
    {
        try
        {
            var function = (CustomFunction)GCHandle.FromIntPtr(context).Target!;
            var arriving = new NDArray?[outputCount];
            for (int i = 0; i < outputCount; i++) arriving[i] = outputGrads[i] == 0 ? null : new(outputGrads[i]);
            NDArray[] kept = NDArray.OwnAll(saved, savedCount);
            NDArray?[] gradients = AutogradScope.InCallback(() => function.Backward(arriving, kept));
            if (gradients?.Length != inputCount)
            {
                throw new InvalidOperationException($"{function.GetType().Name}.{nameof(Backward)}: expected a " +
                    $"gradient for each of the {inputCount} inputs, got {gradients?.Length ?? 0}.");
            }
            for (int i = 0; i < inputCount; i++)
            {
                if (gradients[i] is { } gradient) Check(MXShallowCopyNDArray(gradient.Handle, out inputGrads[i]));
            }
            return Success;
        }
        catch (Exception exception)
        {
            return Defer(exception);
        }
    }
}
