namespace MxAutograd;

// Element by element, with broadcasting, as for arrays.
// The forms that take a double or a long are generated, by tools/emit_operators.py.
public sealed partial class Symbol
{
    /// <summary>The sum.</summary>
    public static Symbol operator +(Symbol left, Symbol right) => left.BroadcastAdd(right);

    /// <summary>The difference.</summary>
    public static Symbol operator -(Symbol left, Symbol right) => left.BroadcastSub(right);

    /// <summary>The product.</summary>
    public static Symbol operator *(Symbol left, Symbol right) => left.BroadcastMul(right);

    /// <summary>The quotient.</summary>
    public static Symbol operator /(Symbol left, Symbol right) => left.BroadcastDiv(right);

    /// <summary>The remainder, with the sign of the divisor.</summary>
    public static Symbol operator %(Symbol left, Symbol right) => left.BroadcastMod(right);

    /// <summary>The negation.</summary>
    public static Symbol operator -(Symbol x) => x.Negative();

    /// <summary>Each element to a power.</summary>
    public Symbol Pow(Symbol exponent) => this.BroadcastPower(exponent);

    /// <summary>Each element to a power.</summary>
    public Symbol Pow(double exponent) => Sym.Internal.PowerScalar(this, scalar: exponent);
}
