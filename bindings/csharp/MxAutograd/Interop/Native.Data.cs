using System.Runtime.InteropServices;

namespace MxAutograd;

// The data iterators' part of mxautograd.h.
internal static unsafe partial class Native
{
    [LibraryImport(Name)]
    internal static partial int MXListDataIters(out int count, out nint* kinds);

    [LibraryImport(Name)]
    internal static partial int MXDataIterGetIterInfo(nint kind, out byte* name, out byte* description, out int count,
        out byte** names, out byte** types, out byte** descriptions);

    [LibraryImport(Name, StringMarshallingCustomType = typeof(CString))]
    internal static partial int MXDataIterCreateIter(nint kind, int count, string[] keys, string[] values,
        out nint iterator);

    [LibraryImport(Name, StringMarshallingCustomType = typeof(CString))]
    internal static partial int MXAGDataIterCreateFromArrays(int arrayCount, ReadOnlySpan<nint> arrays, int count,
        string[] keys, string[] values, out nint iterator);

    [LibraryImport(Name)]
    internal static partial int MXDataIterFree(nint iterator);

    [LibraryImport(Name)]
    internal static partial int MXDataIterBeforeFirst(Handle iterator);

    [LibraryImport(Name)]
    internal static partial int MXDataIterNext(Handle iterator, out int hasBatch);

    [LibraryImport(Name)]
    internal static partial int MXAGDataIterGetArrays(Handle iterator, out int count, out nint* arrays);

    [LibraryImport(Name)]
    internal static partial int MXDataIterGetIndex(Handle iterator, out long* indices, out long count);

    [LibraryImport(Name)]
    internal static partial int MXDataIterGetPadNum(Handle iterator, out int pad);

    [LibraryImport(Name)]
    internal static partial int MXAGDataIterGetLength(Handle iterator, out long count);
}
