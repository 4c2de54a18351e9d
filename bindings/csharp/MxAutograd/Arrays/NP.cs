namespace MxAutograd;

/// <summary>The operators that follow NumPy's rules, under NumPy's names. They take and give ordinary arrays, and have
/// gradients. <see cref="Sym.NP"/> has them for Symbols.</summary>
/// <remarks>Unlike those of <see cref="ND"/>, they promote mixed types, give Bool for a comparison and Int64 for a
/// position, make Float64 by default, and leave no axis after a full reduction.</remarks>
public static partial class NP;
