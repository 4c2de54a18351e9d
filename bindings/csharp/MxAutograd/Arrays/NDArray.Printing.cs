using static MxAutograd.Native;

namespace MxAutograd;

public sealed unsafe partial class NDArray
{
    private const int ExactText = 1;

    /// <summary>The values in nested brackets, with the middle of a large array left out, then the shape and type.
    /// A sparse array shows no values.</summary>
    public override string ToString()
    {
        if (IsDisposed) return "<NDArray disposed>";
        if (!Exists) return "<NDArray not made yet>";
        string sizes = Shape.Count == 0 ? "scalar" : string.Join('x', Shape);
        string summary = $"NDArray {sizes} {ParameterText.Of(DType)}";
        if (StorageType != StorageType.Default) return $"<{summary} {ParameterText.Of(StorageType)}>";
        Check(MXAGNDArrayToText(Handle, ExactText, out byte* values));
        return $"{Text(values)}\n<{summary}>";
    }
}
