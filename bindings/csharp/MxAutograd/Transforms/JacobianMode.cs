namespace MxAutograd;

/// <summary>How a Jacobian is computed.</summary>
public enum JacobianMode
{
    /// <summary>Whichever of the others needs fewer passes.</summary>
    Cheaper,

    /// <summary>One pass for each element of the inputs.</summary>
    Forward,

    /// <summary>One pass for each element of the results.</summary>
    Reverse,
}
