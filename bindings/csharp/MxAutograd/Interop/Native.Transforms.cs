using System.Runtime.InteropServices;

namespace MxAutograd;

// The part of mxautograd.h for transforms, loops and finding faults. A `function` is Callback.Function.
internal static unsafe partial class Native
{
    internal const int NoAxis = int.MinValue, LoopReverse = 2;

    [LibraryImport(Name)]
    internal static partial int MXAGIsCapturing();

    [LibraryImport(Name)]
    internal static partial int MXAGIsInGraph(Handle array, out byte isInGraph);

    [LibraryImport(Name)]
    internal static partial int MXAGCheckpoint(int inputCount, nint[]? inputs, nint function, nint release,
        nint context, out int count, out nint* outputs);

    [LibraryImport(Name)]
    internal static partial int MXAGJitCreate(out nint jit);

    [LibraryImport(Name)]
    internal static partial int MXAGJitFree(nint jit);

    [LibraryImport(Name)]
    internal static partial int MXAGJitCall(Handle jit, long key, int inputCount, nint[]? inputs, nint function,
        nint context, byte** names, ref long form, out int count, out nint* outputs);

    [LibraryImport(Name)]
    internal static partial int MXAGJitForget(Handle jit, long key);

    [LibraryImport(Name)]
    internal static partial int MXAGVmap(int inputCount, nint[]? inputs, Axes* inAxes, nint function, nint context,
        Axes* outAxes, out int count, out nint* outputs);

    [LibraryImport(Name)]
    internal static partial int MXAGJvp(int inputCount, nint[]? inputs, nint[]? tangents, nint function, nint context,
        out int count, out nint* outputs, out nint* outputTangents);

    [LibraryImport(Name)]
    internal static partial int MXAGJacobian(int inputCount, nint[]? inputs, nint function, nint context,
        JacobianMode mode, out int count, out nint* blocks);

    [LibraryImport(Name)]
    internal static partial int MXAGHessian(int inputCount, nint[]? inputs, nint function, nint context,
        out nint* blocks);

    [LibraryImport(Name)]
    internal static partial int MXAGGradCheck(int inputCount, nint[]? inputs, nint function, nint context, int order,
        double eps, double atol, double rtol);

    [LibraryImport(Name)]
    internal static partial int MXAGScan(nint function, nint context, int inputCount, nint[]? inputs, int carryCount,
        long length, int flags, out int count, out nint* outputs);

    [LibraryImport(Name)]
    internal static partial int MXAGForLoop(nint function, nint context, int inputCount, nint[]? inputs, long lower,
        nint lowerArray, long upper, nint upperArray, int flags, out int count, out nint* outputs);

    [LibraryImport(Name)]
    internal static partial int MXAGWhileLoop(nint condition, nint conditionContext, nint body, nint bodyContext,
        int inputCount, nint[]? inputs, out int count, out nint* outputs);

    [LibraryImport(Name)]
    internal static partial int MXAGCond(Handle condition, nint ifTrue, nint trueContext, nint ifFalse,
        nint falseContext, int inputCount, nint[]? inputs, out int count, out nint* outputs);

    [LibraryImport(Name)]
    internal static partial int MXAGSetAnomalyMode(int enabled);

    [LibraryImport(Name, StringMarshallingCustomType = typeof(CString))]
    internal static partial int MXSetProfilerConfig(int count, string[] keys, string[] values);

    [LibraryImport(Name)]
    internal static partial int MXSetProfilerState(int state);

    [LibraryImport(Name)]
    internal static partial int MXDumpProfile(int finished);

    [LibraryImport(Name)]
    internal static partial int MXAggregateProfileStatsPrint(out byte* table, int reset);

    internal struct Axes
    {
        public int Count;
        public int* Values;
        public byte** Names;
    }
}
