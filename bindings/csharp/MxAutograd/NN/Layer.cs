using static MxAutograd.Native;

namespace MxAutograd.NN;

/// <summary>A module whose forward pass is in the library: a layer, a loss or a <see cref="Checkpoint"/>. Names,
/// layouts, defaults and initialisers are PyTorch's.</summary>
public abstract unsafe class Layer : Module
{
    // In the order in which a call takes them.
    private readonly string[] names;
    private readonly NDArray[] arrays;
    private readonly bool hasOneResult;

    private protected Layer(string type, bool hasOneResult, params (string Key, object? Value)[] options)
        : this(Create(type, options)) => this.hasOneResult = hasOneResult;

    private protected Layer((Handle Handle, NDArray[] Arrays) made) : base(made.Handle)
    {
        arrays = made.Arrays;
        Check(MXAGModuleListArrays(Handle, out int count, out byte** listed, out _, out _));
        names = Texts(listed, count);
    }

    /// <summary>The names of a call's inputs, in order.</summary>
    public IReadOnlyList<string> InputNames
    {
        get
        {
            Check(MXAGModuleListInputs(Handle, out int count, out byte** listed));
            string[] inputs = Texts(listed, count);
            GC.KeepAlive(this);
            return inputs;
        }
    }

    /// <summary>One of the layer's own arrays, such as "weight". Assign another layer's to share it. Any other array
    /// needs <see cref="NDArray.AttachGrad"/> to be trained.</summary>
    public NDArray this[string name]
    {
        get => arrays[PositionOf(name)];
        set => arrays[PositionOf(name)] = DisposeScope.Exempt(value ?? throw new ArgumentNullException(nameof(value)));
    }

    /// <inheritdoc/>
    protected override NDArray Forward(NDArray input) => new Outputs(Run(null, [input]));

    /// <inheritdoc/>
    protected override NDArray[] Forward(NDArray[] inputs) =>
        hasOneResult && inputs is [{ } input] ? [Forward(input)] : Run(null, inputs);

    private protected static (Handle, NDArray[]) Own(nint module, nint* arrays, int count) =>
        (new(module, &MXAGModuleFree), Array.ConvertAll(NDArray.OwnAll(arrays, count), DisposeScope.Exempt));

    /// <summary>A call with a null input is not compiled, and nulls at the end can be left out.</summary>
    private protected static NDArray?[] WithoutLastNulls(NDArray?[] inputs) =>
        inputs[..(Array.FindLastIndex(inputs, input => input is not null) + 1)];

    private protected NDArray[] Run(string[]? keys, IEnumerable<NDArray?> inputs)
    {
        using HandleList given = new(inputs, nameof(inputs), optional: true), own = new(arrays, nameof(arrays));
        Check(MXAGModuleCall(
            Handle, given.Count, keys, given.Values, own.Count, own.Values, out int count, out nint* made));
        return NDArray.OwnAll(made, count);
    }

    private protected override IEnumerable<KeyValuePair<string, NativeObject>> BuiltInMembers() =>
        names.Zip(arrays, KeyValuePair.Create<string, NativeObject>);

    private static (Handle, NDArray[]) Create(string type, (string, object?)[] options)
    {
        var (keys, values) = ParameterText.OfGiven(options);
        Check(MXAGModuleCreate(type, keys.Length, keys, values, out nint module, out int count, out nint* arrays));
        return Own(module, arrays, count);
    }

    private int PositionOf(string name) => Array.IndexOf(names, name) is >= 0 and int position
        ? position
        : throw new KeyNotFoundException($"Expected one of [{string.Join(", ", names)}], got {name}.");
}
