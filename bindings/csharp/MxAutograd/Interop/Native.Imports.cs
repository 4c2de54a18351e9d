using System.Runtime.InteropServices;

namespace MxAutograd;

// The functions of mxautograd.h that the binding calls. Lists and strings come back as pointers, because the library
// owns them: a marshaller would free them.
internal static unsafe partial class Native
{
    [LibraryImport(Name)]
    internal static partial byte* MXGetLastError();

    [LibraryImport(Name)]
    internal static partial int MXRandomSeed(int seed);

    [LibraryImport(Name)]
    internal static partial int MXSetNumOMPThreads(int count);

    [LibraryImport(Name)]
    internal static partial int MXAGGetStatus(out Status status);

    [LibraryImport(Name)]
    internal static partial int MXNDArrayCreateEx64(ReadOnlySpan<long> shape, int rank, int deviceType, int deviceId,
        int delay, DType dtype, out nint array);

    [LibraryImport(Name)]
    internal static partial int MXNDArrayFree(nint array);

    [LibraryImport(Name)]
    internal static partial int MXShallowCopyNDArray(Handle array, out nint copy);

    [LibraryImport(Name)]
    internal static partial int MXNDArraySyncCopyFromCPU(Handle array, ReadOnlySpan<byte> data, nuint count);

    [LibraryImport(Name)]
    internal static partial int MXNDArraySyncCopyToCPU(Handle array, Span<byte> data, nuint count);

    [LibraryImport(Name)]
    internal static partial int MXAGNDArrayToText(Handle array, int style, out byte* text);

    [LibraryImport(Name)]
    internal static partial int MXNDArrayGetShapeEx64(nint array, out int rank, out long* sizes);

    [LibraryImport(Name)]
    internal static partial int MXNDArrayGetDType(nint array, out DType dtype);

    [LibraryImport(Name)]
    internal static partial int MXNDArrayGetStorageType(Handle array, out StorageType storage);

    [LibraryImport(Name)]
    internal static partial int MXNDArrayReshape64(Handle array, int rank, ReadOnlySpan<long> sizes,
        [MarshalAs(UnmanagedType.U1)] bool reverse, out nint view);

    [LibraryImport(Name)]
    internal static partial int MXNDArraySlice64(Handle array, long begin, long end, out nint view);

    [LibraryImport(Name)]
    internal static partial int MXNDArrayAt64(Handle array, long index, out nint view);

    [LibraryImport(Name)]
    internal static partial int MXAGNDArrayGetItem(Handle array, int count, ReadOnlySpan<IndexItem> items, int flags,
        out nint selection);

    [LibraryImport(Name)]
    internal static partial int MXAGNDArraySetItem(Handle array, int count, ReadOnlySpan<IndexItem> items, int flags,
        nint value, double number);

    [LibraryImport(Name)]
    internal static partial int MXAGNDArrayWithItem(Handle array, int count, ReadOnlySpan<IndexItem> items, int flags,
        nint value, double number, out nint result);

    [LibraryImport(Name)]
    internal static partial int MXNDArrayDetach(Handle array, out nint view);

    [LibraryImport(Name, StringMarshallingCustomType = typeof(CString))]
    internal static partial int MXNDArraySave(string path, int count, ReadOnlySpan<nint> arrays, string[]? names);

    [LibraryImport(Name, StringMarshallingCustomType = typeof(CString))]
    internal static partial int MXNDArrayLoad(string path, out int count, out nint* arrays, out int nameCount,
        out byte** names);

    [LibraryImport(Name)]
    internal static partial int MXAGListOpNames(out int count, out byte** names);

    [LibraryImport(Name, StringMarshallingCustomType = typeof(CString))]
    internal static partial int NNGetOpHandle(string name, out nint op);

    [LibraryImport(Name)]
    internal static partial nint MXAGScalar(nint op, Handle x, double scalar);

    [LibraryImport(Name)]
    internal static partial nint MXAGIntegerScalar(nint op, Handle x, long scalar);

    [LibraryImport(Name, StringMarshallingCustomType = typeof(CString))]
    internal static partial int MXAGPrepareOp(nint op, int count, string[] keys, string[] values, out int outputCount,
        out nint prepared);

    [LibraryImport(Name)]
    internal static partial int MXAGFreePreparedOp(nint prepared);

    [LibraryImport(Name)]
    internal static partial nint MXAGCall(nint prepared, nint first, nint second, nint third, nint destination);

    [LibraryImport(Name)]
    internal static partial int MXAGCallMany(Handle prepared, int count, ReadOnlySpan<nint> inputs, ref int outputCount,
        ref nint* outputs);

    [LibraryImport(Name)]
    internal static partial AutogradFlags MXAGAutogradSetMode(AutogradFlags mask, AutogradFlags flags);

    [LibraryImport(Name)]
    internal static partial int MXAutogradMarkVariables(int count, ReadOnlySpan<nint> variables,
        ReadOnlySpan<OpGradReq> requests, ReadOnlySpan<nint> gradients);

    [LibraryImport(Name)]
    internal static partial int MXNDArrayGetGrad(Handle array, out nint gradient);

    [LibraryImport(Name)]
    internal static partial int MXAGAutogradBackward(int headCount, ReadOnlySpan<nint> heads,
        ReadOnlySpan<nint> headGrads, int variableCount, ReadOnlySpan<nint> variables, AutogradFlags flags,
        out nint* gradients);

    [LibraryImport(Name)]
    internal static partial int MXAGCustomFunctionRecord(int inputCount, ReadOnlySpan<nint> inputs, int resultCount,
        ReadOnlySpan<nint> results, int savedCount, ReadOnlySpan<nint> saved,
        delegate* unmanaged<int, nint*, int, nint*, int, nint*, nint, int> backward,
        nint release, nint context, out nint* outputs);

    [LibraryImport(Name)]
    internal static partial int MXAutogradGetSymbol(Handle array, out nint symbol);

    [LibraryImport(Name, StringMarshallingCustomType = typeof(CString))]
    internal static partial int MXSymbolCreateVariable(string name, out nint symbol);

    [LibraryImport(Name, StringMarshallingCustomType = typeof(CString))]
    internal static partial int MXSymbolCreateAtomicSymbol(nint op, int count, string[] keys, string[] values,
        out nint symbol);

    [LibraryImport(Name, StringMarshallingCustomType = typeof(CString))]
    internal static partial int MXSymbolCompose(Handle symbol, string name, int count, string[]? keys,
        ReadOnlySpan<nint> inputs);

    [LibraryImport(Name)]
    internal static partial int MXSymbolCreateGroup(int count, ReadOnlySpan<nint> symbols, out nint group);

    [LibraryImport(Name)]
    internal static partial int MXSymbolFree(nint symbol);

    [LibraryImport(Name)]
    internal static partial int MXSymbolGetOutput(Handle symbol, int index, out nint output);

    [LibraryImport(Name)]
    internal static partial int MXSymbolGetInternals(Handle symbol, out nint internals);

    [LibraryImport(Name)]
    internal static partial int NNSymbolListInputNames(Handle symbol, InputKind kind, out int count, out byte** names);

    [LibraryImport(Name)]
    internal static partial int MXSymbolListOutputs(Handle symbol, out int count, out byte** names);

    [LibraryImport(Name, StringMarshallingCustomType = typeof(CString))]
    internal static partial int MXSymbolGetAttr(Handle symbol, string key, out byte* value, out int found);

    [LibraryImport(Name, StringMarshallingCustomType = typeof(CString))]
    internal static partial int MXSymbolSetAttr(Handle symbol, string key, string value);

    [LibraryImport(Name)]
    internal static partial int MXSymbolPrint(Handle symbol, out byte* text);

    [LibraryImport(Name, StringMarshallingCustomType = typeof(CString))]
    internal static partial int MXSymbolInferShapeEx64(Handle symbol, int count, string[] keys,
        ReadOnlySpan<long> starts, ReadOnlySpan<long> sizes, out nuint argumentCount, out int* argumentRanks,
        out long** argumentSizes, out nuint outputCount, out int* outputRanks, out long** outputSizes,
        out nuint stateCount, out int* stateRanks, out long** stateSizes, out int complete);

    [LibraryImport(Name, StringMarshallingCustomType = typeof(CString))]
    internal static partial int MXSymbolInferType(Handle symbol, int count, string[] keys, ReadOnlySpan<DType> given,
        out int argumentCount, out DType* arguments, out int outputCount, out DType* outputs, out int stateCount,
        out DType* states, out int complete);

    [LibraryImport(Name)]
    internal static partial int MXSymbolSaveToJSON(Handle symbol, out byte* json);

    [LibraryImport(Name, StringMarshallingCustomType = typeof(CString))]
    internal static partial int MXSymbolSaveToFile(Handle symbol, string path);

    [LibraryImport(Name, StringMarshallingCustomType = typeof(CString))]
    internal static partial int MXSymbolCreateFromJSON(string json, out nint symbol);

    [LibraryImport(Name, StringMarshallingCustomType = typeof(CString))]
    internal static partial int MXSymbolCreateFromFile(string path, out nint symbol);

    [LibraryImport(Name, StringMarshallingCustomType = typeof(CString))]
    internal static partial int MXCreateCachedOpEx(Handle symbol, int count, string[] keys, string[] values,
        out nint op);

    [LibraryImport(Name)]
    internal static partial int MXFreeCachedOp(nint op);

    [LibraryImport(Name)]
    internal static partial int MXInvokeCachedOp(Handle op, int count, ReadOnlySpan<nint> inputs, ref int outputCount,
        ref nint* outputs);

    [LibraryImport(Name, StringMarshallingCustomType = typeof(CString))]
    internal static partial int MXAGExecutorBind(Handle symbol, int deviceType, int deviceId, int argumentCount,
        string[] argumentNames, ReadOnlySpan<nint> arguments, int gradientCount, string[] gradientNames,
        ReadOnlySpan<nint> gradients, int requestCount, string[]? requestNames, string[] requests, int stateCount,
        string[] stateNames, ReadOnlySpan<nint> states, nint shared, int flags, out nint executor);

    [LibraryImport(Name, StringMarshallingCustomType = typeof(CString))]
    internal static partial int MXAGExecutorSimpleBind(Handle symbol, int deviceType, int deviceId, int shapeCount,
        string[] shapeNames, ReadOnlySpan<long> starts, ReadOnlySpan<long> sizes, int typeCount, string[] typeNames,
        ReadOnlySpan<DType> types, int requestCount, string[] requestNames, string[] requests, int sharedCount,
        string[] sharedNames, int bufferCount, string[] bufferNames, ReadOnlySpan<nint> buffers, nint shared, int flags,
        out nint* arrays, out nint executor);

    [LibraryImport(Name)]
    internal static partial int MXExecutorFree(nint executor);

    [LibraryImport(Name)]
    internal static partial int MXExecutorOutputs(Handle executor, out int count, out nint* outputs);

    [LibraryImport(Name)]
    internal static partial int MXExecutorForward(Handle executor, [MarshalAs(UnmanagedType.Bool)] bool isTrain);

    [LibraryImport(Name)]
    internal static partial int MXExecutorBackward(Handle executor, int count, ReadOnlySpan<nint> headGrads);

    [LibraryImport(Name)]
    internal static partial int MXExecutorPrint(Handle executor, out byte* text);
}
