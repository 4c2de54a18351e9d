namespace MxAutograd;

/// <summary>Settings for some of an <see cref="Optimizer"/>'s parameters.</summary>
/// <param name="Pattern">Must match the name of at least one. In it, * stands for any text.</param>
/// <param name="RateFactor">Multiplies their learning rate.</param>
/// <param name="WeightDecay">Takes the place of the optimizer's.</param>
public sealed record ParameterGroup(string Pattern, double? RateFactor = null, double? WeightDecay = null);
