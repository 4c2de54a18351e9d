using System.Runtime.InteropServices;

namespace MxAutograd;

// The modules' part of mxautograd.h.
internal static unsafe partial class Native
{
    internal enum ArrayKind { Parameter, FrozenParameter, State }

    internal enum ModuleMode { FollowsThread = -1, Predicts, Trains }

    [LibraryImport(Name, StringMarshallingCustomType = typeof(CString))]
    internal static partial int MXAGModuleCreate(string type, int count, string[] keys, string[] values,
        out nint module, out int arrayCount, out nint* arrays);

    [LibraryImport(Name, StringMarshallingCustomType = typeof(CString))]
    internal static partial int MXAGModuleLoadCheckpoint(string prefix, int epoch, int inputCount, string[] inputs,
        int outputCount, string[] outputs, out nint module, out int arrayCount, out nint* arrays);

    [LibraryImport(Name)]
    internal static partial int MXAGModuleFree(nint module);

    [LibraryImport(Name, StringMarshallingCustomType = typeof(CString))]
    internal static partial int MXAGModuleSetMembers(Handle module, int arrayCount, string[] arrayNames,
        ReadOnlySpan<nint> arrays, int childCount, string[] childNames, ReadOnlySpan<nint> children);

    [LibraryImport(Name)]
    internal static partial int MXAGModuleListArrays(Handle module, out int count, out byte** names,
        out ArrayKind* kinds, out nint* followed);

    [LibraryImport(Name, StringMarshallingCustomType = typeof(CString))]
    internal static partial int MXAGModuleFreeze(Handle module, string pattern,
        [MarshalAs(UnmanagedType.Bool)] bool frozen);

    [LibraryImport(Name)]
    internal static partial int MXAGModuleSetMode(Handle module, ModuleMode mode);

    [LibraryImport(Name)]
    internal static partial int MXAGModuleIsTraining(Handle module, out int isTraining);

    [LibraryImport(Name)]
    internal static partial int MXAGModuleSummary(Handle module, out byte* text);

    [LibraryImport(Name)]
    internal static partial int MXAGModuleListInputs(Handle module, out int count, out byte** names);

    [LibraryImport(Name, StringMarshallingCustomType = typeof(CString))]
    internal static partial int MXAGModuleCall(Handle module, int inputCount, string[]? keys, ReadOnlySpan<nint> inputs,
        int arrayCount, ReadOnlySpan<nint> arrays, out int count, out nint* outputs);

    [LibraryImport(Name, StringMarshallingCustomType = typeof(CString))]
    internal static partial int MXAGModuleSave(Handle module, string path);

    [LibraryImport(Name, StringMarshallingCustomType = typeof(CString))]
    internal static partial int MXAGModuleLoad(Handle module, string path, [MarshalAs(UnmanagedType.Bool)] bool strict,
        out byte* skipped);

    [LibraryImport(Name, StringMarshallingCustomType = typeof(CString))]
    internal static partial int MXAGModuleLoadArrays(Handle module, int count, string[] names,
        ReadOnlySpan<nint> arrays, [MarshalAs(UnmanagedType.Bool)] bool strict, out byte* skipped);

    [LibraryImport(Name, StringMarshallingCustomType = typeof(CString))]
    internal static partial int MXAGModuleExport(Handle module, string prefix, int epoch, int count, string[] names,
        ReadOnlySpan<nint> inputs, nint forward, nint context);
}
