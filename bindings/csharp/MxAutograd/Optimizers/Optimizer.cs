using System.Runtime.CompilerServices;
using static MxAutograd.Native;

namespace MxAutograd;

/// <summary>Updates parameters in place from their gradients. For a rule of your own, derive from it and override
/// <see cref="Update"/>.</summary>
public abstract unsafe partial class Optimizer : IDisposable
{
    private const string BadValue = "ValueError";
    private static readonly string[] PropertySettings =
        ["learning_rate", "weight_decay", "clip_norm", "clip_value", "step"];

    private readonly NDArray[] parameters;
    private readonly string[] parameterNames;
    private readonly Handle handle;

    // The properties can still be read once the optimizer is disposed.
    private Dictionary<string, double>? finalSettings;

    /// <summary>Makes the library's optimizer for a rule. Only a subclass's own rule has <paramref name="slots"/>.
    /// </summary>
    private protected Optimizer(
        string rule,
        string[]? slots,
        IReadOnlyDictionary<string, NDArray> parameters,
        double learningRate,
        params (string, double)[] settings)
    {
        (this.parameters, parameterNames, ownSlots) = ([.. parameters.Values], [.. parameters.Keys], slots?.Length);

        // The extra entry keeps the list from being NULL when there are no slots.
        Check(MXAGOptimizerCreate(rule, slots?.Length ?? 0, slots is null ? null : [.. slots, ""], out nint created));
        handle = new(created, &MXAGOptimizerFree);
        LearningRate = learningRate;
        foreach (var (name, value) in settings) Set(name, value, name);
        using var list = new HandleList(this.parameters, nameof(parameters));
        Check(MXAGOptimizerSetParameters(handle, list.Count, parameterNames, list.Values));
    }

    /// <summary>The size of a step, before any <see cref="Schedule"/>. It may be changed between steps.</summary>
    public double LearningRate { get => Get("learning_rate"); set => Set("learning_rate", value); }

    /// <summary>How strongly the parameters are pulled towards zero.</summary>
    public double WeightDecay { get => Get("weight_decay"); init => Set("weight_decay", value); }

    /// <summary>If set, a step scales the gradients down to this joint Euclidean norm. Their buffers stay as they are.
    /// </summary>
    public double? ClipNorm { get => Bound("clip_norm"); init => Set("clip_norm", value ?? double.PositiveInfinity); }

    /// <summary>If set, a step then limits each element of a gradient to this magnitude.</summary>
    public double? ClipValue
    {
        get => Bound("clip_value");
        init => Set("clip_value", value ?? double.PositiveInfinity);
    }

    /// <summary>How many steps have been taken.</summary>
    public long Steps => (long)Get("step");

    /// <summary>Takes one step. A frozen parameter is left alone, and so is one that has got no gradient since the
    /// last step.</summary>
    /// <param name="gradients">One for each parameter. The default is their <see cref="NDArray.Grad"/>.</param>
    public void Step(IEnumerable<NDArray>? gradients = null)
    {
        using var temporaries = new DisposeScope();
        using var paused = Autograd.Pause();
        NDArray[]? given = gradients?.ToArray();
        using var weights = new HandleList(parameters, nameof(parameters));
        using var list = new HandleList(given, nameof(gradients), optional: true);
        if (ownSlots is not null)
        {
            StepWithOwnRule(given);
            return;
        }
        try
        {
            Check(MXAGOptimizerStep(handle, list.Count, list.Values));
        }
        catch (MxAutogradException error)
        {
            // Grad throws its own exception for a parameter that has no buffer.
            given ??= Array.ConvertAll(parameters, parameter => parameter.Grad);
            if (error.Kind != BadValue) throw;
            throw new ArgumentException(
                $"Expected gradients of [{Describe(parameters)}], got [{Describe(given)}].", nameof(gradients), error);
        }
    }

    /// <summary>Takes one step from gradients under their parameters' names, as <see cref="NN.Module.ValueAndGrad"/>
    /// gives them. A parameter that has none is left alone.</summary>
    // It is generic so that Step(null) still means the other form.
    public void Step<TNamed>(TNamed gradients) where TNamed : IReadOnlyDictionary<string, NDArray>
    {
        if (gradients.Keys.Except(parameterNames).FirstOrDefault() is { } unknown)
        {
            throw new ArgumentException($"Expected the names of parameters, got {unknown}.", nameof(gradients));
        }
        Step(parameterNames.Select(name => gradients.GetValueOrDefault(name)!));
    }

    /// <summary>Clears the parameters' gradient buffers. Only those with <see cref="OpGradReq.Add"/> need it.</summary>
    public void ZeroGrad()
    {
        using var weights = new HandleList(parameters, nameof(parameters));
        Check(MXAGOptimizerZeroGrad(handle));
    }

    /// <summary>Writes the count of steps, the learning rate and the running averages to a .params file. The
    /// parameters and the other settings are not in it. Python and Perl read and write the same file.</summary>
    /// <param name="path">The file.</param>
    /// <param name="names">The parameters' names in the file. The default is their own names, or else
    /// their positions.</param>
    public void SaveState(string path, IEnumerable<string>? names = null)
    {
        using var temporaries = new DisposeScope();
        NDArray.Save(path, State(names?.ToArray()));
    }

    /// <summary>Reads such a file. With the same parameters and settings, training then goes on bit for bit.</summary>
    /// <inheritdoc cref="SaveState" path="/param"/>
    /// <exception cref="InvalidDataException">It is the state of other parameters, or of another kind of optimizer.
    /// Nothing has changed.</exception>
    public void LoadState(string path, IEnumerable<string>? names = null)
    {
        using var temporaries = new DisposeScope();
        string[]? labels = names?.ToArray();
        Dictionary<string, NDArray> state = State(labels), stored = NDArray.Load(path);
        using var arrays = new HandleList(stored.Values, nameof(path));
        try
        {
            Check(MXAGOptimizerSetState(
                handle, labels?.Length ?? 0, labels, arrays.Count, [.. stored.Keys], arrays.Values));
        }
        catch (MxAutogradException error) when (error.Kind == BadValue)
        {
            throw new InvalidDataException($"Expected {path} to hold [{Describe(state)}]. {error.Message}", error);
        }
    }

    /// <summary>Frees the running averages. The parameters stay the caller's.</summary>
    public void Dispose()
    {
        finalSettings ??= PropertySettings.ToDictionary(setting => setting, Get);
        handle.Dispose();
        GC.SuppressFinalize(this);
    }

    private protected static Dictionary<string, NDArray> ByPosition(IEnumerable<NDArray> parameters) =>
        parameters.Select((parameter, position) => ($"{position}", parameter)).ToDictionary();

    private static string Describe(params NDArray?[] arrays) =>
        string.Join(", ", arrays.Select(array => $"{array?.Shape} {array?.DType}"));

    private static string Describe(Dictionary<string, NDArray> arrays) =>
        string.Join(", ", arrays.Select(pair => $"{pair.Key} {Describe(pair.Value)}"));

    private double Get(string setting)
    {
        if (finalSettings is not null) return finalSettings[setting];
        Check(MXAGOptimizerGet(handle, setting, out double value));
        return value;
    }

    private double? Bound(string setting) => Get(setting) is var bound && double.IsFinite(bound) ? bound : null;

    private void Set(string setting, double value, [CallerMemberName] string name = "")
    {
        if (MXAGOptimizerSet(handle, setting, value) != Success)
        {
            throw new ArgumentOutOfRangeException(name, value, Text(MXGetLastError()));
        }
    }

    private Dictionary<string, NDArray> State(string[]? names)
    {
        try
        {
            Check(MXAGOptimizerGetState(
                handle, names?.Length ?? 0, names, out int count, out byte** keys, out nint* arrays));
            return Texts(keys, count).Zip(NDArray.OwnAll(arrays, count)).ToDictionary();
        }
        catch (MxAutogradException error) when (error.Kind == BadValue)
        {
            throw new ArgumentException(error.Message, nameof(names), error);
        }
    }
}
