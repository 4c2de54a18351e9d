using System.Collections;
using System.Runtime.CompilerServices;

namespace MxAutograd;

/// <summary>Sizes or axes. Write one as <c>[2, 3]</c>, <c>(2, 3)</c>, a number or an array.</summary>
[CollectionBuilder(typeof(Shape), nameof(Create))]
public readonly struct Shape : IReadOnlyList<long>, IEquatable<Shape>
{
    private readonly long[]? sizes;

    /// <summary>Copies the sizes.</summary>
    public Shape(params long[] sizes) : this(sizes.AsSpan()) { }

    private Shape(ReadOnlySpan<long> sizes) => this.sizes = sizes.ToArray();

    /// <summary>The number of axes.</summary>
    public int Count => AsSpan().Length;

    /// <summary>The number of elements in an array of this shape.</summary>
    public long Size => this.Aggregate(1L, (product, size) => checked(product * size));

    /// <summary>The size of one axis.</summary>
    public long this[int axis] => AsSpan()[axis];

    /// <summary>One axis.</summary>
    public static implicit operator Shape(long size) => [size];

    /// <summary>Two axes.</summary>
    public static implicit operator Shape((long, long) sizes) => [sizes.Item1, sizes.Item2];

    /// <summary>Three axes.</summary>
    public static implicit operator Shape((long, long, long) sizes) => [sizes.Item1, sizes.Item2, sizes.Item3];

    /// <summary>Four axes.</summary>
    public static implicit operator Shape((long, long, long, long) sizes) =>
        [sizes.Item1, sizes.Item2, sizes.Item3, sizes.Item4];

    /// <summary>Any number of axes.</summary>
    public static implicit operator Shape(long[] sizes) => new(sizes);

    /// <summary>Any number of axes.</summary>
    public static implicit operator Shape(int[] sizes) => Array.ConvertAll(sizes, size => (long)size);

    /// <summary>A copy of the sizes.</summary>
    public static implicit operator long[](Shape shape) => shape.AsSpan().ToArray();

    /// <summary>Whether the sizes are the same.</summary>
    public static bool operator ==(Shape left, Shape right) => left.Equals(right);

    /// <summary>Whether the sizes differ.</summary>
    public static bool operator !=(Shape left, Shape right) => !left.Equals(right);

    /// <summary>Copies the sizes.</summary>
    public static Shape Create(ReadOnlySpan<long> sizes) => new(sizes);

    /// <summary>The sizes.</summary>
    public ReadOnlySpan<long> AsSpan() => sizes;

    /// <inheritdoc/>
    public bool Equals(Shape other) => AsSpan().SequenceEqual(other.AsSpan());

    /// <inheritdoc/>
    public override bool Equals(object? obj) => obj is Shape other && Equals(other);

    /// <inheritdoc/>
    public override int GetHashCode() => this.Aggregate(0, HashCode.Combine);

    /// <summary>As in "(2, 3)".</summary>
    public override string ToString() => ParameterText.Of(this);

    /// <inheritdoc/>
    public IEnumerator<long> GetEnumerator() => (sizes ?? []).AsEnumerable().GetEnumerator();

    IEnumerator IEnumerable.GetEnumerator() => GetEnumerator();

    /// <summary>Shapes as the library takes them: one run of sizes, and the offsets that cut it up.</summary>
    internal static (long[] Starts, long[] Sizes) Flatten(IEnumerable<Shape> shapes)
    {
        List<long> starts = [0], sizes = [];
        foreach (Shape shape in shapes)
        {
            sizes.AddRange(shape);
            starts.Add(sizes.Count);
        }
        return ([.. starts], [.. sizes]);
    }
}
