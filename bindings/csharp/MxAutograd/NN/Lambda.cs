namespace MxAutograd.NN;

/// <summary>A function as a module with no parameters, such as for a <see cref="Sequential"/>.</summary>
/// <param name="function">The forward pass.</param>
public sealed class Lambda(Func<NDArray, NDArray> function) : Module
{
    /// <inheritdoc/>
    protected override NDArray Forward(NDArray input) => function(input);
}
