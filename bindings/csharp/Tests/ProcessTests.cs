using System.Diagnostics;
using System.Runtime.InteropServices;

namespace MxAutograd.Tests;

internal static class ProcessTests
{
    internal const string ChildArgument = "--exit-with-live-handles";
    internal const string ShutdownArgument = "--free-after-shutdown";
    private const string LibraryVariable = "MXAUTOGRAD_LIBRARY";

    public static void ExitingWithLiveHandlesIsQuiet() => Expect.Equal((0, ""), RunChild(library: ""));

    public static void HandlesAreFreedAfterShutdown() =>
        Expect.Equal((0, ""), RunChild(library: "", ShutdownArgument));

    public static void TheEnvironmentChoosesTheLibrary()
    {
        Expect.Equal((0, ""), RunChild(LoadedLibrary()));
        var (status, output) = RunChild("no-such-library.so");
        Expect.True(status == 1 && output.Contains("no-such-library.so"), output);
    }

    public static void APlatformWithoutALibraryIsNamed()
    {
        DirectoryInfo folder = Directory.CreateTempSubdirectory();
        foreach (string name in (string[])["Tests.dll", "Tests.runtimeconfig.json", "MxAutograd.dll"])
            File.Copy(Path.Combine(AppContext.BaseDirectory, name), Path.Combine(folder.FullName, name));
        var (status, output) = RunChild(library: "", program: Path.Combine(folder.FullName, "Tests.dll"));
        folder.Delete(recursive: true);
        Expect.True(status == 1 && output.Contains($"no C library that loads on {RuntimeInformation.RuntimeIdentifier}"), output);
    }

    /// <summary>Leaves a graph, a custom function, open scopes, pending finalizers and a busy thread.</summary>
    internal static int ExitWithLiveHandles()
    {
        try
        {
            _ = Library.Threads;
        }
        catch (DllNotFoundException exception)
        {
            Console.Error.WriteLine(exception.Message);
            return 1;
        }
        var op = new CachedOp(Symbol.Variable("x").Tanh());
        NDArray Graph() => Recorded(() => op.Call(new Cube().Call(NDArray.Ones(100_000).AttachGrad()))[0]);
        var busy = new ManualResetEventSlim();
        new Thread(() =>
        {
            for (; ; busy.Set()) Graph().Backward();
        })
        { IsBackground = true }.Start();
        busy.Wait();
        _ = (new DisposeScope(), Autograd.Record(), Graph());
        AppDomain.CurrentDomain.ProcessExit += (_, _) => op.Call(Vector(1))[0].Dispose();
        GC.Collect();
        return 0;
    }

    internal static int FreeAfterShutdown()
    {
        long before = Library.LiveHandles;
        using (NDArray array = NDArray.Ones(100_000))
        using (Symbol symbol = Symbol.Variable("x"))
        using (new CachedOp(symbol))
        {
            nint library = NativeLibrary.Load(LoadedLibrary());
            nint shutdown = NativeLibrary.GetExport(library, "MXNotifyShutdown");
            Expect.Equal(0, Marshal.GetDelegateForFunctionPointer<NotifyShutdown>(shutdown)());
            Expect.Equal(before + 3, Library.LiveHandles);
        }
        Expect.Equal(before, Library.LiveHandles);
        return 0;
    }

    /// <summary>A package keeps the file under runtimes/, and its suffix depends on the system.</summary>
    private static string LoadedLibrary()
    {
        _ = Library.Threads;
        return Process.GetCurrentProcess().Modules.Cast<ProcessModule>()
            .Single(module => module.ModuleName.StartsWith("libmxautograd.", StringComparison.Ordinal)).FileName;
    }

    private delegate int NotifyShutdown();

    private static (int Status, string Errors) RunChild(string library, string argument = ChildArgument, string? program = null)
    {
        program ??= typeof(ProcessTests).Assembly.Location;
        var start = new ProcessStartInfo(Environment.ProcessPath!, [program, argument])
        {
            RedirectStandardError = true,
            Environment = { [LibraryVariable] = library },
        };
        using Process child = Process.Start(start)!;
        string errors = child.StandardError.ReadToEnd();
        child.WaitForExit();
        return (child.ExitCode, errors);
    }
}
