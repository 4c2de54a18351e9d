namespace MxAutograd.Tests;

/// <summary>Scopes across tasks and awaits. A continuation runs on whichever thread completes the signal.</summary>
internal static class AwaitTests
{
    public static void ResumingElsewhereKeepsTheScopesAndLeavesBothThreadsAlone()
    {
        var signal = new TaskCompletionSource();
        Task<bool> step = Step(signal.Task);
        OnAnotherThread(() =>
        {
            signal.SetResult();
            Expect.True(!Autograd.IsRecording && !Autograd.IsTraining);
        });
        Expect.True(step.Result);
        Expect.True(!Autograd.IsRecording && !Autograd.IsTraining);
    }

    public static void TheThreadsOtherWorkIsNeitherRecordedNorDisposed()
    {
        var signal = new TaskCompletionSource();
        Task<bool> step = Step(signal.Task);
        Expect.True(!Autograd.IsRecording);
        NDArray unrelated = Vector(1);
        signal.SetResult();
        Expect.True(step.Result);
        Expect.True(!unrelated.IsDisposed);
    }

    public static void TasksInsideAScopeLeaveItInForce()
    {
        using var recording = Autograd.Record();
        NDArray made;
        using (new DisposeScope())
        {
            Task.Run(() => Step(Task.CompletedTask)).Wait();
            Parallel.For(0, 8, _ => Step(Task.CompletedTask).Wait());
            made = Vector(1);
        }
        Expect.True(Autograd.IsRecording && Autograd.IsTraining && made.IsDisposed);
    }

    public static void AParallelLoopIsRecordedAndItsArraysAreDisposed()
    {
        NDArray x = Vector(1).AttachGrad();
        var terms = new NDArray[4];
        using (new DisposeScope())
        using (Autograd.Record())
        {
            Parallel.For(0, terms.Length, i => OnAnotherThread(() => terms[i] = x * (i + 1)));
            terms.Aggregate((sum, term) => sum + term).Backward();
        }
        Expect.Values([10], x.Grad);
        Expect.True(terms.All(term => term.IsDisposed));
        Parallel.For(0, 64, _ => Expect.True(!Autograd.IsRecording && !Autograd.IsTraining));
    }

    public static void ManyThreadsMayFillOneScope()
    {
        var made = new NDArray[20_000];
        using (new DisposeScope()) Parallel.For(0, made.Length, i => made[i] = Vector(i));
        Expect.True(made.All(array => array.IsDisposed));
    }

    public static void ATaskKeepsItsModesAndChangesNobodyElses()
    {
        using var ended = new ManualResetEventSlim();
        Task<bool> late;
        using (AutogradScope scope = Autograd.Record())
        {
            late = Task.Run(() => ended.Wait(Timeout.Infinite) && Autograd.IsRecording);
            OnAnotherThread(scope.Dispose);
            OnAnotherThread(() => Autograd.SetIsRecording(false));
            Expect.True(Autograd.IsRecording);
        }
        ended.Set();
        Expect.True(late.Result);
    }

    public static void TheTasksOfACustomBackwardHaveItsModes()
    {
        NDArray x = Vector(2).AttachGrad();
        var function = new Reversal(
            grads => [Task.Factory.StartNew(() => grads[0]! * x, TaskCreationOptions.LongRunning).Result]);
        NDArray slope = Autograd.Grad([Recorded(() => function.Call(x)[0])], [x])[0];
        Expect.True(!Autograd.IsRecording);
        slope.Backward();
        Expect.Values([1], x.Grad);
    }

    /// <summary>Tells whether the scopes were in force after the await.</summary>
    private static async Task<bool> Step(Task signal)
    {
        using var recording = Autograd.Record();
        using var predicting = Autograd.PredictMode();
        NDArray made;
        using (new DisposeScope())
        {
            await signal;
            made = Vector(1);
        }
        return Autograd.IsRecording && !Autograd.IsTraining && made.IsDisposed;
    }
}
