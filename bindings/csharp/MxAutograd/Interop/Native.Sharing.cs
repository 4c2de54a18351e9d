using System.Runtime.InteropServices;

namespace MxAutograd;

// The part of mxautograd.h that shares an array's memory, with the structure of dlpack.h.
internal static unsafe partial class Native
{
    [LibraryImport(Name)]
    internal static partial int MXNDArrayToDLPack(Handle array, out DLManagedTensor* tensor);

    [LibraryImport(Name)]
    internal static partial int MXNDArrayFromDLPackEx(DLManagedTensor* tensor,
        [MarshalAs(UnmanagedType.U1)] bool transient, out nint array);

    [LibraryImport(Name)]
    internal static partial int MXNDArrayCallDLPackDeleter(nint tensor);

    internal struct DLManagedTensor
    {
        public void* Data;
        public int DeviceType, DeviceId, Rank;
        public byte TypeCode, Bits;
        public ushort Lanes;
        public long* Sizes, Strides;
        public ulong ByteOffset;
        public nint Context;
        public delegate* unmanaged<DLManagedTensor*, void> Deleter;
    }
}
