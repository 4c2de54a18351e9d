using System.Diagnostics;
using MxAutograd.NN;

namespace MxAutograd.Tests;

/// <summary>C#'s side of tests/convert/published_models.py. embed.py there says what it prints.</summary>
internal static class PublishedModel
{
    internal static int Embed(string folder)
    {
        using var model = Checkpoint.Open(Path.Combine(folder, "minilm"));
        var inputs = NDArray.Load(Path.Combine(folder, "inputs.safetensors"));
        var first = inputs.ToDictionary(input => input.Key, input => input.Value[..1]);
        double seconds = Enumerable.Range(0, 30).Min(_ =>
        {
            long start = Stopwatch.GetTimestamp();
            using NDArray result = model.Call(first);
            return Stopwatch.GetElapsedTime(start).TotalSeconds;
        });
        NDArray Embeddings() => model.Call(inputs);
        NDArray.Save(Path.Combine(folder, "embeddings.safetensors"), [KeyValuePair.Create("embeddings", Embeddings())]);

        using var optimizer = new Sgd(model.Parameters(), learningRate: 0.1);
        NDArray loss;
        using (Autograd.Record()) loss = Embeddings().Square().Mean();
        loss.Backward();
        optimizer.Step();
        Console.WriteLine(
            FormattableString.Invariant($"{seconds} {loss.ToScalar()} {Embeddings().Square().Mean().ToScalar()}"));
        return 0;
    }
}
