namespace MxAutograd.Data;

/// <summary>What becomes of a last batch that is not full.</summary>
public enum LastBatch
{
    /// <summary>It is shorter.</summary>
    [Spelled("keep")] Keep,
    /// <summary>It is left out.</summary>
    [Spelled("discard")] Discard,
    /// <summary>It is filled with zeros.</summary>
    [Spelled("pad")] Pad,
    /// <summary>It is filled from the next pass, which goes on from there.</summary>
    [Spelled("roll_over")] RollOver,
}
