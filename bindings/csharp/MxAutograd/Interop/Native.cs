using System.Diagnostics;
using System.Diagnostics.CodeAnalysis;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.ExceptionServices;
using System.Runtime.InteropServices;

[assembly: DisableRuntimeMarshalling]

namespace MxAutograd;

/// <summary>Loads the C library, and turns its failures into exceptions.</summary>
internal static unsafe partial class Native
{
    internal const int Success = 0, Failure = -1;
    // With the prefix, because on Windows "mxautograd.dll" is this assembly.
    private const string Name = "libmxautograd";

    // An exception cannot cross the library, so one from a callback waits here for the call to return.
    [ThreadStatic]
    private static ExceptionDispatchInfo? thrownInCallback;

    static Native() => NativeLibrary.SetDllImportResolver(typeof(Native).Assembly, Resolve);

    internal enum InputKind { All, Arguments, AuxiliaryStates }

    internal enum IndexKind : long { Integer, Slice, NewAxis, Ellipsis, Array }

    [Flags]
    internal enum AutogradFlags
    {
        None = 0,
        Recording = 1,
        Training = 2,
        RetainGraph = 4,
        CreateGraph = 8,
        ZerosIfUnreached = 16,
    }

    internal static nint Loaded => Resolve(Name, typeof(Native).Assembly, null);

    internal static void Check(int status)
    {
        if (status != Success) Throw();
    }

    /// <summary>For the calls that return a handle, or NULL.</summary>
    internal static nint CheckHandle(nint handle)
    {
        if (handle == 0) Throw();
        return handle;
    }

    /// <summary>Keeps a callback's exception for <see cref="Check"/>, and gives the status to return.</summary>
    internal static int Defer(Exception exception)
    {
        thrownInCallback = ExceptionDispatchInfo.Capture(exception);
        return Failure;
    }

    internal static string Text(byte* text) => Marshal.PtrToStringUTF8((nint)text) ?? "";

    internal static string[] Texts(byte** texts, int count)
    {
        var result = new string[count];
        for (int i = 0; i < count; i++) result[i] = Text(texts[i]);
        return result;
    }

    [DoesNotReturn, StackTraceHidden]
    private static void Throw()
    {
        (var deferred, thrownInCallback) = (thrownInCallback, null);
        deferred?.Throw();
        throw new MxAutogradException(Text(MXGetLastError()));
    }

    private static nint Resolve(string name, Assembly assembly, DllImportSearchPath? searchPath)
    {
        string? chosen = Environment.GetEnvironmentVariable("MXAUTOGRAD_LIBRARY");
        nint library =
            string.IsNullOrEmpty(chosen) ? LoadBundled(name, assembly, searchPath) : NativeLibrary.Load(chosen);
        var setWarningHandler = (delegate* unmanaged<delegate* unmanaged<byte*, nint, void>, nint, int>)
            NativeLibrary.GetExport(library, "MXAGSetWarningHandler");
        return setWarningHandler(&OnWarning, 0) == Success
            ? library
            : throw new DllNotFoundException("The library refused a warning handler.");
    }

    private static nint LoadBundled(string name, Assembly assembly, DllImportSearchPath? searchPath)
    {
        try
        {
            return NativeLibrary.Load(name, assembly, searchPath);
        }
        catch (Exception exception) when (exception is DllNotFoundException or BadImageFormatException)
        {
            throw new DllNotFoundException(
                $"This MxAutograd package has no C library that loads on {RuntimeInformation.RuntimeIdentifier}. " +
                "The package from `make dist-all` covers 64-bit Windows, Linux and macOS. For another platform, build " +
                "the library there with `make`, and set MXAUTOGRAD_LIBRARY to its path.", exception);
        }
    }

    [UnmanagedCallersOnly]
    private static void OnWarning(byte* message, nint context)
    {
        try
        {
            Library.Warn(Text(message));
        }
        catch (Exception exception)
        {
            Console.Error.WriteLine($"A handler of the warning \"{Text(message)}\" threw {exception}");
        }
    }

    internal readonly record struct IndexItem(IndexKind Kind, long Start, long Stop, long Step, nint Array);

    internal struct Status
    {
        public byte* InstructionSet, BestInstructionSet;
        public long Threads, LiveHandles, BytesInUse, PeakBytesInUse, BytesCached, SystemBlocks, SystemRequests;
    }
}
