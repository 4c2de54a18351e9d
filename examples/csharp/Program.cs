using System.Globalization;
using MxAutograd.Examples;

CultureInfo.CurrentCulture = CultureInfo.InvariantCulture;
switch (args)
{
    case ["bucketing"]:
        return Bucketing.Run() ? 0 : 1;
    case ["cnn", string folder, .. var options] when Options(options, "--epochs", "--load", "--save") is { } given:
        int epochs = int.Parse(given.GetValueOrDefault("--epochs", "2"), CultureInfo.InvariantCulture);
        Cnn.Run(folder, epochs, given.GetValueOrDefault("--load"), given.GetValueOrDefault("--save"));
        return 0;
    case ["relay", string folder, string epoch]:
        RelayLeg.Run(folder, int.Parse(epoch, CultureInfo.InvariantCulture));
        return 0;
    default:
        Console.Error.WriteLine(
            "Usage: Examples bucketing | cnn FOLDER [--epochs N] [--load FILE] [--save FILE] | relay FOLDER EPOCH");
        return 2;
}

static Dictionary<string, string>? Options(string[] words, params string[] names) =>
    words.Chunk(2).All(pair => pair.Length == 2 && names.Contains(pair[0]))
        ? words.Chunk(2).ToDictionary(pair => pair[0], pair => pair[1])
        : null;
