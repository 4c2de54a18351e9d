using System.Buffers;
using System.Runtime.InteropServices;
using static MxAutograd.Native;

namespace MxAutograd;

// Memory that .NET and the library both use, without a copy.
public sealed unsafe partial class NDArray
{
    /// <summary>An array over .NET's memory, which stays pinned until the library no longer needs it. Writes from
    /// either side show on the other, with the guarantees and the cost of <see cref="Borrow{T}"/>.</summary>
    /// <param name="values">The elements, in row-major order.</param>
    /// <param name="shape">The default is a vector.</param>
    public static NDArray Wrap<T>(Memory<T> values, params long[] shape) where T : unmanaged
    {
        Shape sizes = ShapeFor(values.Length, shape);
        byte typeCode = DLPackCode(ElementTypes.Of<T>());
        MemoryHandle pin = values.Pin();
        fixed (long* firstSize = sizes.AsSpan())
        {
            DLManagedTensor tensor = new()
            {
                Data = pin.Pointer,
                DeviceType = Context.CpuDeviceType,
                Rank = sizes.Count,
                TypeCode = typeCode,
                Bits = (byte)(8 * sizeof(T)),
                Lanes = 1,
                Sizes = firstSize,
                Context = GCHandle.ToIntPtr(GCHandle.Alloc(pin)),
                Deleter = &OnUnwrap,
            };
            int status = MXNDArrayFromDLPackEx(&tensor, transient: true, out nint handle);
            if (status != Success) Unpin(tensor.Context);
            Check(status);
            return new(handle);
        }
    }

    /// <inheritdoc cref="Wrap{T}(Memory{T}, long[])"/>
    public static NDArray Wrap<T>(T[] values, params long[] shape) where T : unmanaged =>
        Wrap(new Memory<T>(values ?? throw new ArgumentNullException(nameof(values))), shape);

    /// <summary>Takes over a handle that a function of the C library has returned.</summary>
    public static NDArray FromNativeHandle(nint handle)
    {
        Check(MXNDArrayGetDType(handle, out _));
        return new(handle);
    }

    /// <summary>The elements as a span, without a copy: <c>using var elements = x.Borrow&lt;float&gt;()</c>.</summary>
    /// <remarks>They may be written at any time: backward still uses the values that forward saw, and compiled graphs
    /// see the new ones. For that, a graph from now on copies what it needs of this array, and a compiled layer packs
    /// it afresh for each call. So read a model's weights with <see cref="CopyTo{T}(Span{T})"/> instead.</remarks>
    /// <typeparam name="T">The type of the elements.</typeparam>
    public BorrowedElements<T> Borrow<T>() where T : unmanaged
    {
        DType asked = ElementTypes.Of<T>();
        if (asked != DType) throw new ArgumentException($"Expected {DType}, got {asked}.");
        return Size <= int.MaxValue
            ? new(this, (int)Size)
            : throw new InvalidOperationException($"A span cannot hold {Size} elements: borrow some rows at a time.");
    }

    private static byte DLPackCode(DType dtype) => dtype switch
    {
        DType.Int8 or DType.Int32 or DType.Int64 => 0,
        DType.UInt8 => 1,
        DType.Bool => 6,
        _ => 2,
    };

    [UnmanagedCallersOnly]
    private static void OnUnwrap(DLManagedTensor* tensor) => Unpin(tensor->Context);

    private static void Unpin(nint context)
    {
        var pin = GCHandle.FromIntPtr(context);
        ((MemoryHandle)pin.Target!).Dispose();
        pin.Free();
    }
}
