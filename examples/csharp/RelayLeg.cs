using MxAutograd.NN;

namespace MxAutograd.Examples;

/// <summary>Trains a model that another language saved for one more epoch. See examples/relay/README.md.</summary>
internal static class RelayLeg
{
    public static void Run(string folder, int epoch)
    {
        using var lossOf = Checkpoint.Open(Path.Combine(folder, "loss"));
        var batches = NDArray.Load(Path.Combine(folder, "batches.params"));
        var state = NDArray.Load(Path.Combine(folder, $"state-{epoch}.params"));
        var weights = lossOf.Parameters();
        lossOf.LoadStateDict(weights.Keys.ToDictionary(name => name, name => state[$"arg:{name}"]));
        foreach (var (name, weight) in weights) state[$"arg:{name}"] = weight;

        for (long step = 0; step < batches["labels"].Shape[0]; step++)
        {
            using var scope = new DisposeScope();
            NDArray loss;
            using (Autograd.Record()) loss = lossOf.Call(batches["images"][step], batches["labels"][step]);
            loss.Backward();
            foreach (var (name, weight) in weights)
            {
                ND.SgdMomUpdate(weight, weight.Grad, state[$"velocity:{name}"], lr: 0.01, momentum: 0.9, @out: weight);
            }
            Console.WriteLine($"{loss.ToScalar():G9}");
        }
        NDArray.Save(Path.Combine(folder, $"state-{epoch + 1}.params"), state);
    }
}
