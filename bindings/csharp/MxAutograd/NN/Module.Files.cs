using static MxAutograd.Native;

namespace MxAutograd.NN;

public abstract unsafe partial class Module
{
    /// <summary>Writes the parameters and states by name: as safetensors if the path ends in .safetensors, and
    /// otherwise as a .params file. The file is replaced whole or not at all.</summary>
    public void Save(string path)
    {
        Check(MXAGModuleSave(Synchronized(), path));
        GC.KeepAlive(this);
    }

    /// <summary>Copies the arrays of such a file into the module's.</summary>
    /// <param name="path">The file.</param>
    /// <param name="strict">Whether a missing or extra array is an error. A misshapen one always is.</param>
    /// <returns>A sentence about the missing and extra arrays, or "".</returns>
    /// <exception cref="MxAutogradException">It lists what does not fit. Nothing has changed.</exception>
    public string Load(string path, bool strict = true)
    {
        Check(MXAGModuleLoad(Synchronized(), path, strict, out byte* skipped));
        GC.KeepAlive(this);
        return Text(skipped);
    }

    /// <summary>The same as <see cref="Load"/>, from arrays.</summary>
    public string LoadStateDict(IEnumerable<KeyValuePair<string, NDArray>> arrays, bool strict = true)
    {
        var pairs = arrays.ToArray();
        using var list = new HandleList(pairs.Select(pair => pair.Value), nameof(arrays));
        string[] names = Array.ConvertAll(pairs, pair => pair.Key);
        Check(MXAGModuleLoadArrays(Synchronized(), list.Count, names, list.Values, strict, out byte* skipped));
        GC.KeepAlive(this);
        return Text(skipped);
    }

    /// <summary>Writes the forward pass and the arrays as PREFIX-symbol.json and PREFIX-0000.params, which
    /// <see cref="Checkpoint"/> and the predict API load in any language.</summary>
    /// <param name="prefix">The start of both paths.</param>
    /// <param name="examples">One for each input. Only their shapes and types matter.</param>
    /// <param name="names">The inputs' names. The default is "data" for one, and "data0" onwards for several.</param>
    /// <param name="epoch">The number in the second path.</param>
    public void Export(string prefix, IEnumerable<NDArray> examples, IEnumerable<string>? names = null, int epoch = 0)
    {
        using var inputs = new HandleList(examples, nameof(examples));
        string[] labels = names?.ToArray()
            ?? (inputs.Count == 1 ? ["data"] : [.. Enumerable.Range(0, inputs.Count).Select(i => $"data{i}")]);
        if (labels.Length != inputs.Count)
        {
            throw new ArgumentException($"Expected {inputs.Count} names, got {labels.Length}.", nameof(names));
        }
        using var forward = new Callback(Forward);
        Check(MXAGModuleExport(
            Synchronized(), prefix, epoch, inputs.Count, labels, inputs.Values, Callback.Function, forward.Context));
    }
}
