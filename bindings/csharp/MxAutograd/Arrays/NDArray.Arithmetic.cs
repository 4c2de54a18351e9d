namespace MxAutograd;

// Element by element, with broadcasting. == compares references; BroadcastEqual compares elements.
// The forms that take a double or a long are generated, by tools/emit_operators.py.
public sealed partial class NDArray
{
    /// <summary>The sum.</summary>
    public static NDArray operator +(NDArray left, NDArray right) => left.BroadcastAdd(right);

    /// <summary>The difference.</summary>
    public static NDArray operator -(NDArray left, NDArray right) => left.BroadcastSub(right);

    /// <summary>The product.</summary>
    public static NDArray operator *(NDArray left, NDArray right) => left.BroadcastMul(right);

    /// <summary>The quotient.</summary>
    public static NDArray operator /(NDArray left, NDArray right) => left.BroadcastDiv(right);

    /// <summary>The remainder, with the sign of the divisor.</summary>
    public static NDArray operator %(NDArray left, NDArray right) => left.BroadcastMod(right);

    /// <summary>1 where the left is less, and otherwise 0.</summary>
    public static NDArray operator <(NDArray left, NDArray right) => left.BroadcastLesser(right);

    /// <summary>1 where the left is greater, and otherwise 0.</summary>
    public static NDArray operator >(NDArray left, NDArray right) => left.BroadcastGreater(right);

    /// <summary>1 where the left is less or equal, and otherwise 0.</summary>
    public static NDArray operator <=(NDArray left, NDArray right) => left.BroadcastLesserEqual(right);

    /// <summary>1 where the left is greater or equal, and otherwise 0.</summary>
    public static NDArray operator >=(NDArray left, NDArray right) => left.BroadcastGreaterEqual(right);

    /// <summary>The negation.</summary>
    public static NDArray operator -(NDArray x) => x.Negative();

    /// <summary>Each element to a power.</summary>
    public NDArray Pow(NDArray exponent) => this.BroadcastPower(exponent);

    /// <summary>Each element to a power.</summary>
    public NDArray Pow(double exponent) => Operators.op__power_scalar.Plain.Call(this, exponent);
}
