namespace MxAutograd;

// Arrays that are made from a shape and a rule.
public sealed partial class NDArray
{
    /// <summary>An array of zeros.</summary>
    public static NDArray Zeros(Shape shape, DType dtype = DType.Float32) => ND.Internal.Zeros(shape, dtype: dtype);

    /// <summary>An array of ones.</summary>
    public static NDArray Ones(Shape shape, DType dtype = DType.Float32) => ND.Internal.Ones(shape, dtype: dtype);

    /// <summary>An array that holds one value everywhere.</summary>
    public static NDArray Full(Shape shape, double value, DType dtype = DType.Float32) =>
        ND.Internal.Full(value, shape, dtype: dtype);

    /// <summary>The same with an integer, all of whose bits count.</summary>
    public static NDArray Full(Shape shape, long value, DType dtype = DType.Float32) => DoubleHolds(value)
        ? Full(shape, (double)value, dtype)
        : ND.Invoke("_full", [], ("shape", shape), ("value", value), ("dtype", dtype));

    /// <summary>Values from <paramref name="start"/>, a step apart, that end before <paramref name="stop"/>.</summary>
    public static NDArray Arange(double start, double stop, double step = 1, DType dtype = DType.Float32) =>
        ND.Internal.Arange(start, stop, step, dtype: dtype);

    /// <summary>Evenly spaced values from <paramref name="start"/> to <paramref name="stop"/>, both included.</summary>
    public static NDArray Linspace(double start, double stop, long count, DType dtype = DType.Float32) =>
        ND.Internal.Linspace(start, stop, count, dtype: dtype);

    /// <summary>A matrix with ones on its diagonal. It is square unless <paramref name="columns"/> is given.</summary>
    public static NDArray Eye(long rows, long? columns = null, DType dtype = DType.Float32) =>
        NP.Eye(rows, columns, dtype: dtype);

    /// <summary>Uniform random numbers from 0 to below 1.</summary>
    public static NDArray Rand(Shape shape, DType dtype = DType.Float32) =>
        ND.RandomUniform(shape: shape, dtype: dtype);

    /// <summary>Random numbers of the standard normal distribution.</summary>
    public static NDArray Randn(Shape shape, DType dtype = DType.Float32) =>
        ND.RandomNormal(shape: shape, dtype: dtype);

    /// <summary>Uniform random integers from <paramref name="low"/> to below <paramref name="high"/>.</summary>
    public static NDArray RandInt(long low, long high, Shape shape, DType dtype = DType.Int64) =>
        ND.RandomRandint(low, high, shape, dtype: dtype);
}
