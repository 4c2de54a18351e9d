namespace MxAutograd.Tests;

internal static class LifetimeTests
{
    private const int Steps = 100_000, WarmUpSteps = 1000;
    private const long Megabyte = 1 << 20;

    public static void AScopeDisposesAllThatIsNotKept()
    {
        NDArray outside = Vector(1), dropped, kept, exempt;
        using (new DisposeScope())
        {
            using (var inner = new DisposeScope())
            {
                dropped = outside * 2;
                kept = inner.Keep(dropped * 3);
                exempt = DisposeScope.Exempt(kept + 1);
                inner.Keep(outside);
            }
            Expect.True(dropped.IsDisposed);
            Expect.Values([6], kept);
        }
        Expect.Equal((true, false, false), (kept.IsDisposed, exempt.IsDisposed, outside.IsDisposed));
    }

    public static void AScopeThatEndsOnAnotherThreadTakesNoMore()
    {
        NDArray before, after;
        using (new DisposeScope())
        {
            var scope = new DisposeScope();
            before = Vector(1);
            OnAnotherThread(scope.Dispose);
            after = Vector(2);
            Expect.Equal((true, false), (before.IsDisposed, after.IsDisposed));
        }
        Expect.True(after.IsDisposed);
    }

    public static void TrainingInScopesLeaksNothing() => TrainWithoutLeaks(() => new DisposeScope());

    public static void TrainingWithoutScopesSurvivesCollectionsFromAnotherThread()
    {
        using var done = new ManualResetEventSlim();
        var collector = new Thread(() =>
        {
            while (!done.Wait(millisecondsTimeout: 2)) GC.Collect();
        });
        collector.Start();
        try
        {
            TrainWithoutLeaks(() => null);
        }
        finally
        {
            done.Set();
            collector.Join();
        }
    }

    public static void LargeGarbageCausesCollections()
    {
        const int Arrays = 500;
        const long Bytes = 4 * Megabyte;
        long peak = 0;
        for (int i = 0; i < Arrays; i++)
        {
            _ = NDArray.Zeros(Bytes, DType.UInt8);
            peak = Math.Max(peak, Library.BytesInUse);
        }
        Expect.True(peak < Arrays * Bytes / 2, $"{peak / Megabyte} MB were held at once");
    }

    /// <summary>Fits w^3 x = 8x through a CachedOp, a custom function and an optimizer.</summary>
    private static void TrainWithoutLeaks(Func<DisposeScope?> openScope)
    {
        using NDArray w = Vector(1).AttachGrad(), x = NDArray.Ones(300);
        using var optimizer = new Sgd([w], learningRate: 0.001, momentum: 0.5);
        using var lossOf = new CachedOp(((Symbol.Variable("cube") - 8) * Symbol.Variable("x")).Square().Mean());
        var cube = new Cube();
        void Train(int steps)
        {
            for (int step = 0; step < steps; step++)
            {
                using DisposeScope? scope = openScope();
                Recorded(() => lossOf.Call(cube.Call(w)[0], x)[0]).Backward();
                optimizer.Step();
            }
        }
        Train(WarmUpSteps);
        Collect();
        var (handles, bytes, blocks) = (Library.LiveHandles, Library.BytesInUse, Library.SystemBlocks);
        long managed = GC.GetTotalMemory(true);
        Train(Steps);
        Collect();
        Expect.Equal(handles, Library.LiveHandles);
        // The library's table of handles keeps the size of the largest backlog of garbage.
        Expect.True(Library.BytesInUse - bytes < 8 * Megabyte);
        Expect.True(Library.SystemBlocks - blocks < Steps / 10);
        Expect.True(GC.GetTotalMemory(true) - managed < Megabyte);
        Expect.Values([2], w);
    }
}
