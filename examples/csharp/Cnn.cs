using System.Buffers.Binary;
using System.IO.Compression;
using MxAutograd.Data;
using MxAutograd.NN;

namespace MxAutograd.Examples;

/// <summary>Trains a convolutional network on Fashion-MNIST. It is the network of ../cnn.py and of Perl's example, so
/// each can go on from a file that another saved.</summary>
internal static class Cnn
{
    private const int BarWidth = 40;

    public static void Run(string folder, int epochs, string? load, string? save)
    {
        using Module net = new Sequential(
            new Conv2d(16, 3), new MaxPool2d(2), new BatchNorm(), new ReLU(),
            new Conv2d(32, 3), new MaxPool2d(2, ceilMode: true), new BatchNorm(), new ReLU(),
            new Flatten(), new Dense(128), new ReLU(), new Dense(10)).Compile();
        if (load is not null) net.Load(load);

        using var batches = new Batches(Examples(folder, "train"), batchSize: 64, shuffle: true);
        long steps = batches.Count!.Value;
        using var adam = new Adam(net.Parameters(), learningRate: 0.003) { Schedule = Schedule.Linear(epochs * steps) };
        using var crossEntropy = new CrossEntropyLoss();

        for (int epoch = 1; epoch <= epochs; epoch++)
        {
            int done = 0;
            foreach (var (images, labels) in batches)
            {
                using var scope = new DisposeScope();
                NDArray loss;
                using (Autograd.Record()) loss = crossEntropy.Call(net.Call(images), labels);
                loss.Backward();
                adam.Step();
                string bar = new('#', (int)(BarWidth * ++done / steps));
                Console.Error.Write($"\repoch {epoch} [{bar,-BarWidth}] loss {loss.ToScalar():F3}");
            }
            Console.Error.WriteLine();
        }

        using var test = new Batches(Examples(folder, "t10k"), batchSize: 250);
        float[] hits =
            [.. test.SelectMany(batch => net.Call(batch[0]).Argmax(axis: 1).Equal(batch[1]).ToArray<float>())];
        Console.WriteLine($"Held-out accuracy: {100 * hits.Average():F1}% on {hits.Length} images");
        if (save is not null) net.Save(save);
    }

    private static NDArray[] Examples(string folder, string part) =>
    [
        ReadIdx(Path.Combine(folder, $"{part}-images-idx3-ubyte")).Unsqueeze(1) / 255,
        ReadIdx(Path.Combine(folder, $"{part}-labels-idx1-ubyte")),
    ];

    /// <summary>An IDX file has a byte that counts its axes, then their sizes, then the elements. It may be gzipped.
    /// </summary>
    private static NDArray ReadIdx(string path)
    {
        using var file = new BinaryReader(File.Exists(path)
            ? File.OpenRead(path)
            : new GZipStream(File.OpenRead($"{path}.gz"), CompressionMode.Decompress));
        int axes = file.ReadBytes(sizeof(int))[^1];
        Shape shape = [.. Enumerable.Range(0, axes).Select(_ => BinaryPrimitives.ReverseEndianness(file.ReadInt32()))];
        return NDArray.FromArray(file.ReadBytes((int)shape.Size), shape).Cast(DType.Float32);
    }
}
