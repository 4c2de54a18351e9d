using static MxAutograd.Native;

namespace MxAutograd;

// Assigning converts the value to the array's type and broadcasts it to the selection. While recording, the array must
// be outside the graph and then gets the value's history; With() works on any array.
public sealed partial class NDArray
{
    /// <summary>A view of one row, without the first axis. A row of a vector has shape (1).</summary>
    public NDArray this[long row]
    {
        get
        {
            Check(MXNDArrayAt64(Handle, row, out nint view));
            return new(view);
        }
        set => Assign(value, row);
    }

    /// <inheritdoc cref="this[long]"/>
    public NDArray this[int row]
    {
        get => this[(long)row];
        set => Assign(value, row);
    }

    /// <summary>The same, counting from either end: <c>x[^1]</c>.</summary>
    public NDArray this[Index row]
    {
        get => this[Position(row)];
        set => Assign(value, row);
    }

    /// <summary>A view of some rows: <c>x[1..^1]</c>.</summary>
    public NDArray this[Range rows]
    {
        get
        {
            Check(MXNDArraySlice64(Handle, Position(rows.Start), Position(rows.End), out nint view));
            return new(view);
        }
        set => Assign(value, rows);
    }

    /// <summary>Indexes as NumPy does: <c>x[.., 0]</c>, <c>x[mask]</c>, <c>x[rows, columns]</c>. Whole rows are a view
    /// and any other selection is a copy. One element has shape (1).</summary>
    public NDArray this[params Subscript[] key]
    {
        get
        {
            using var items = new Key(key);
            Check(MXAGNDArrayGetItem(Handle, key.Length, items.Values, 0, out nint selection));
            return new(selection);
        }
        set => Assign(value, key);
    }

    /// <summary>Writes one number to all that the key selects: <c>x.Assign(0, mask)</c>.</summary>
    public void Assign(double value, params Subscript[] key) => Write(null, value, key);

    /// <inheritdoc cref="Assign(double, Subscript[])"/>
    public void Assign(long value, params Subscript[] key)
    {
        using NDArray? exact = UnlessDoubleHolds(value);
        Write(exact, value, key);
    }

    /// <summary><c>x[key] = value</c>. Of several values for one element, the last wins.</summary>
    public void Assign(NDArray value, params Subscript[] key) =>
        Write(value ?? throw new ArgumentNullException(nameof(value)), 0, key);

    /// <summary>A new array, with what this one would hold after <c>x[key] = value</c>. Gradients flow to both, so
    /// this is the way to change part of a recorded array.</summary>
    public NDArray With(NDArray value, params Subscript[] key) =>
        Written(value ?? throw new ArgumentNullException(nameof(value)), 0, key);

    /// <inheritdoc cref="With(NDArray, Subscript[])"/>
    public NDArray With(double value, params Subscript[] key) => Written(null, value, key);

    /// <inheritdoc cref="With(NDArray, Subscript[])"/>
    public NDArray With(long value, params Subscript[] key)
    {
        using NDArray? exact = UnlessDoubleHolds(value);
        return Written(exact, value, key);
    }

    private static bool DoubleHolds(long value) => value is >= -(1L << 53) and <= 1L << 53;

    private static NDArray? UnlessDoubleHolds(long value) => DoubleHolds(value) ? null : FromArray([value]);

    private void Write(NDArray? array, double number, Subscript[] key)
    {
        using var items = new Key(key);
        Check(MXAGNDArraySetItem(Handle, key.Length, items.Values, 0, array?.Raw ?? 0, number));
        GC.KeepAlive(array);
    }

    private NDArray Written(NDArray? array, double number, Subscript[] key)
    {
        using var items = new Key(key);
        Check(MXAGNDArrayWithItem(Handle, key.Length, items.Values, 0, array?.Raw ?? 0, number, out nint result));
        GC.KeepAlive(array);
        return new(result);
    }

    private long Position(Index row) => row.IsFromEnd ? Shape[0] - row.Value : row.Value;

    /// <summary>Subscripts as the library takes them. Their arrays stay alive until it is disposed.</summary>
    private readonly ref struct Key
    {
        private readonly Subscript[] subscripts;
        private readonly List<NDArray> temporaries = [];

        internal Key(Subscript[] key)
        {
            subscripts = key ?? throw new ArgumentNullException(nameof(key));
            Values = new IndexItem[key.Length];
            for (int i = 0; i < key.Length; i++)
            {
                NDArray? made = key[i].Source switch
                {
                    long[] positions => FromArray(positions),
                    bool[] mask => FromArray(mask),
                    _ => null,
                };
                if (made is not null) temporaries.Add(made);
                Values[i] = key[i].Item with { Array = (made ?? key[i].Source as NDArray)?.Raw ?? 0 };
            }
        }

        internal IndexItem[] Values { get; }

        public void Dispose()
        {
            temporaries.ForEach(array => array.Dispose());
            GC.KeepAlive(subscripts);
        }
    }
}
