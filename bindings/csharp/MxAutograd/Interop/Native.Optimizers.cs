using System.Runtime.InteropServices;

namespace MxAutograd;

// The optimizers' part of mxautograd.h.
internal static unsafe partial class Native
{
    [LibraryImport(Name, StringMarshallingCustomType = typeof(CString))]
    internal static partial int MXAGOptimizerCreate(string rule, int slotCount, string[]? slots, out nint optimizer);

    [LibraryImport(Name)]
    internal static partial int MXAGOptimizerFree(nint optimizer);

    [LibraryImport(Name, StringMarshallingCustomType = typeof(CString))]
    internal static partial int MXAGOptimizerSet(Handle optimizer, string name, double value);

    [LibraryImport(Name, StringMarshallingCustomType = typeof(CString))]
    internal static partial int MXAGOptimizerGet(Handle optimizer, string name, out double value);

    [LibraryImport(Name, StringMarshallingCustomType = typeof(CString))]
    internal static partial int MXAGOptimizerSetParameters(Handle optimizer, int count, string[] names,
        ReadOnlySpan<nint> parameters);

    [LibraryImport(Name)]
    internal static partial int MXAGOptimizerStep(Handle optimizer, int count, nint[]? gradients);

    [LibraryImport(Name)]
    internal static partial int MXAGOptimizerBeginStep(Handle optimizer, out double rescale, out int count,
        out nint* arrays);

    [LibraryImport(Name)]
    internal static partial int MXAGOptimizerEndStep(Handle optimizer, [MarshalAs(UnmanagedType.Bool)] bool complete);

    [LibraryImport(Name, StringMarshallingCustomType = typeof(CString))]
    internal static partial int MXAGOptimizerSetSchedule(Handle optimizer, int count, string[] keys, string[] values);

    [LibraryImport(Name)]
    internal static partial int MXAGOptimizerGetRate(Handle optimizer, out double rate);

    [LibraryImport(Name, StringMarshallingCustomType = typeof(CString))]
    internal static partial int MXAGOptimizerSetGroups(Handle optimizer, int count, string[] patterns,
        ReadOnlySpan<double> rateFactors, ReadOnlySpan<double> weightDecays);

    [LibraryImport(Name)]
    internal static partial int MXAGOptimizerZeroGrad(Handle optimizer);

    [LibraryImport(Name, StringMarshallingCustomType = typeof(CString))]
    internal static partial int MXAGOptimizerGetState(Handle optimizer, int labelCount, string[]? labels,
        out int count, out byte** keys, out nint* arrays);

    [LibraryImport(Name, StringMarshallingCustomType = typeof(CString))]
    internal static partial int MXAGOptimizerSetState(Handle optimizer, int labelCount, string[]? labels, int count,
        string[] keys, ReadOnlySpan<nint> arrays);
}
