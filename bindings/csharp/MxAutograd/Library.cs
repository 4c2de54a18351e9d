using System.Diagnostics;

namespace MxAutograd;

/// <summary>Settings and figures of the whole process.</summary>
public static unsafe class Library
{
    /// <summary>A call succeeded, but probably did not do what was meant. With no handler, the message goes to
    /// <see cref="Trace"/> and the standard error. Handlers run on the calling thread, and should not throw.</summary>
    public static event Action<string>? Warning;

    /// <summary>The loaded C library, for <see cref="System.Runtime.InteropServices.NativeLibrary.GetExport"/>. Handles
    /// mean nothing to another copy of it.</summary>
    public static nint NativeHandle => Native.Loaded;

    /// <summary>How many threads an operator may use. Results do not depend on it.</summary>
    public static int Threads
    {
        get => (int)Status.Threads;
        set => Native.Check(Native.MXSetNumOMPThreads(value));
    }

    /// <summary>The instruction set in use: baseline, avx2, avx512 or neon.</summary>
    public static string InstructionSet => Native.Text(Status.InstructionSet);

    /// <summary>How many handles of all kinds have not been freed.</summary>
    public static long LiveHandles => Status.LiveHandles;

    /// <summary>The bytes that arrays and graphs hold, in blocks above 1 KB.</summary>
    public static long BytesInUse => Status.BytesInUse;

    /// <summary>How many blocks of any size the library has taken from the system and not given back.</summary>
    public static long SystemBlocks => Status.SystemBlocks;

    /// <summary>Every operator's name and aliases, sorted.</summary>
    public static IReadOnlyList<string> OperatorNames
    {
        get
        {
            Native.Check(Native.MXAGListOpNames(out int count, out byte** names));
            return Native.Texts(names, count);
        }
    }

    private static Native.Status Status
    {
        get
        {
            Native.Check(Native.MXAGGetStatus(out var status));
            return status;
        }
    }

    /// <summary>Restarts the process's random numbers.</summary>
    public static void Seed(int seed) => Native.Check(Native.MXRandomSeed(seed));

    internal static void Warn(string message)
    {
        if (Warning is { } handlers)
        {
            handlers(message);
            return;
        }
        Trace.TraceWarning(message);
        Console.Error.WriteLine($"MxAutograd warning: {message}");
    }
}
