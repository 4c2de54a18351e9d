using static MxAutograd.Native;

namespace MxAutograd;

/// <summary>One item of an index such as <c>x[1, ..^1, mask]</c>. Integers, <see cref="Index"/>, <see cref="Range"/>
/// and arrays convert to it. An array of bools is a mask over as many axes as it has; any other holds positions.
/// </summary>
public readonly struct Subscript
{
    private const long LeftOut = long.MinValue, PastTheEnd = long.MaxValue;

    private Subscript(IndexKind kind, long? start = null, long? stop = null, long? step = null) =>
        Item = new(kind, start ?? LeftOut, stop ?? LeftOut, step ?? LeftOut, 0);

    private Subscript(object? array) : this(IndexKind.Array) =>
        Source = array ?? throw new ArgumentNullException(nameof(array));

    /// <summary>Adds an axis of size 1.</summary>
    public static Subscript NewAxis => new(IndexKind.NewAxis);

    /// <summary>Stands for all the axes that the other items leave.</summary>
    public static Subscript Ellipsis => new(IndexKind.Ellipsis);

    internal IndexItem Item { get; }

    /// <summary>An NDArray, a long[] or a bool[], if the item is an array.</summary>
    internal object? Source { get; }

    /// <summary>One position, without its axis. A negative one counts from the end.</summary>
    public static implicit operator Subscript(long position) => new(IndexKind.Integer, position);

    /// <inheritdoc cref="op_Implicit(long)"/>
    public static implicit operator Subscript(int position) => (long)position;

    /// <summary>One position, without its axis.</summary>
    public static implicit operator Subscript(Index position) => Offset(position);

    /// <summary>Some positions. A range that reaches past the axis is cut short.</summary>
    public static implicit operator Subscript(Range range) => Slice(Offset(range.Start), Offset(range.End));

    /// <summary>Positions, or a mask.</summary>
    public static implicit operator Subscript(NDArray array) => new(array);

    /// <summary>Positions. Negative ones count from the end.</summary>
    public static implicit operator Subscript(long[] positions) => new(positions);

    /// <inheritdoc cref="op_Implicit(long[])"/>
    public static implicit operator Subscript(int[] positions) => Array.ConvertAll(positions, each => (long)each);

    /// <summary>A mask over one axis.</summary>
    public static implicit operator Subscript(bool[] mask) => new(mask);

    /// <summary>Python's <c>start:stop:step</c>. Negative bounds count from the end, and a negative step goes
    /// backwards.</summary>
    public static Subscript Slice(long? start = null, long? stop = null, long step = 1) =>
        new(IndexKind.Slice, start, stop, step);

    private static long Offset(Index index) =>
        !index.IsFromEnd ? index.Value : index.Value == 0 ? PastTheEnd : -index.Value;
}
