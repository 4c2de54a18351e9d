using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using static MxAutograd.Native;

namespace MxAutograd;

/// <summary>A delegate as the function that one of the library's transforms calls. It lasts until it is disposed.
/// </summary>
internal readonly unsafe struct Callback : IDisposable
{
    // The library reads the list of results as soon as the callback has returned, on the same thread.
    [ThreadStatic]
    private static nint[]? resultList;

    internal Callback(ArrayFunction function, [CallerArgumentExpression(nameof(function))] string name = "")
    {
        ArgumentNullException.ThrowIfNull(function, name);
        Context = GCHandle.ToIntPtr(GCHandle.Alloc(function));
    }

    internal static nint Function => (nint)(delegate* unmanaged<int, nint*, int*, nint**, nint, int>)&OnForward;

    /// <summary>Takes the place of <see cref="Dispose"/> for a function that a graph keeps. Any thread may call it.
    /// </summary>
    internal static nint Release => (nint)(delegate* unmanaged<nint, void>)&OnRelease;

    internal nint Context { get; }

    public void Dispose() => GCHandle.FromIntPtr(Context).Free();

    /// <summary>For jit and checkpoints, which must act like a plain call. A first run on real arrays gets the caller's
    /// own, so that what it writes to them reaches the caller. In other runs, a repeated array is still one object.
    /// </summary>
    internal static ArrayFunction OnCallersArrays(ArrayFunction function, NDArray[] arrays)
    {
        Dictionary<NDArray, int> first = [];
        int[] positions = [.. arrays.Select((array, i) => first.TryAdd(array, i) ? i : first[array])];
        NDArray[]? given = [.. arrays];
        return inputs => function(Interlocked.Exchange(ref given, null) is { } own && MXAGIsCapturing() == 0
            ? own
            : Array.ConvertAll(positions, position => inputs[position]));
    }

    // Without the scope, the function's temporaries would live until a collection. They would hold the graph that a
    // checkpoint is meant to drop, and jit would take them for arrays that the function closes over.
    [UnmanagedCallersOnly]
    private static int OnForward(int inputCount, nint* inputs, int* outputCount, nint** outputs, nint context)
    {
        try
        {
            using var temporaries = new DisposeScope();
            var function = (ArrayFunction)GCHandle.FromIntPtr(context).Target!;
            NDArray[] arguments = NDArray.OwnAll(inputs, inputCount);
            NDArray[] results = AutogradScope.InCallback(() => function(arguments));
            using var valid = new HandleList(results, nameof(results));
            if (resultList is null || resultList.Length < results.Length)
            {
                resultList = GC.AllocateArray<nint>(results.Length + 1, pinned: true);
            }
            for (int i = 0; i < results.Length; i++) Check(MXShallowCopyNDArray(results[i].Handle, out resultList[i]));
            *outputCount = results.Length;
            *outputs = (nint*)Unsafe.AsPointer(ref resultList[0]);
            return Success;
        }
        catch (Exception exception)
        {
            return Defer(exception);
        }
    }

    [UnmanagedCallersOnly]
    private static void OnRelease(nint context) => GCHandle.FromIntPtr(context).Free();
}
