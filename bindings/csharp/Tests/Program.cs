// Runs the conformance cases in the file that the argument names, and every public method of the classes named *Tests.
using System.Reflection;
using MxAutograd;
using MxAutograd.Tests;

if (args is [ProcessTests.ChildArgument]) return ProcessTests.ExitWithLiveHandles();
if (args is [ProcessTests.ShutdownArgument]) return ProcessTests.FreeAfterShutdown();
if (args is ["--resume", string folder]) return OptimizerTests.Resume(folder);
if (args is ["--embed", string converted]) return PublishedModel.Embed(converted);
if (args is ["--api"]) return PublicApi.Print();

var methods =
    from type in Assembly.GetExecutingAssembly().GetTypes()
    where type.Name.EndsWith("Tests", StringComparison.Ordinal)
    from method in type.GetMethods(BindingFlags.Public | BindingFlags.Static)
    select ($"{type.Name}.{method.Name}", method.CreateDelegate<Action>());

int passed = 0, failed = 0;
foreach (var (title, test) in Conformance.Read(args[0]).Concat(methods))
{
    try
    {
        test();
        Expect.Equal((false, false), (Autograd.IsRecording, Autograd.IsTraining));
        passed++;
    }
    catch (Exception exception)
    {
        Console.WriteLine($"FAILED {title}: {exception}");
        failed++;
    }
}
Console.WriteLine($"{passed} passed, {failed} failed");
return failed == 0 ? 0 : 1;
