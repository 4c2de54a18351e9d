namespace MxAutograd;

/// <summary>A function from arrays to arrays, as <see cref="Transforms"/> and <see cref="Loops"/> take and give.
/// </summary>
/// <remarks>The library calls it inside a <see cref="DisposeScope"/> of its own, so an array that must outlive the call
/// and is not a result needs <see cref="DisposeScope.Exempt"/>. An exception in it reaches the caller as itself.
/// </remarks>
public delegate NDArray[] ArrayFunction(params NDArray[] inputs);
