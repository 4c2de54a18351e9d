namespace MxAutograd.NN;

/// <summary>Passes its input through some modules in turn.</summary>
public class Sequential : Module
{
    private readonly string[] names;
    private readonly Module[] modules;

    /// <summary>The modules are named by their positions.</summary>
    public Sequential(params Module[] modules) : this(modules.Select((module, i) => ($"{i}", module)).ToArray()) { }

    /// <summary>The modules have these names.</summary>
    public Sequential(params (string Name, Module Module)[] modules)
    {
        using var valid = new HandleList(modules.Select(named => named.Module), nameof(modules));
        names = Array.ConvertAll(modules, named => named.Name);
        this.modules = Array.ConvertAll(modules, named => named.Module);
    }

    /// <summary>The modules, in order.</summary>
    public IReadOnlyList<Module> Modules => modules.AsReadOnly();

    /// <summary>One of the modules.</summary>
    public Module this[Index position] => modules[position];

    /// <inheritdoc/>
    protected override NDArray Forward(NDArray input) => modules.Aggregate(input, (x, module) => module.Call(x));

    private protected override IEnumerable<KeyValuePair<string, NativeObject>> BuiltInMembers() =>
        names.Zip(modules, KeyValuePair.Create<string, NativeObject>);
}
