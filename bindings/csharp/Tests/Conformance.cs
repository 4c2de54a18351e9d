using System.Globalization;

namespace MxAutograd.Tests;

/// <summary>Runs tests/conformance/cases.txt, which describes its statements.</summary>
internal sealed class Conformance
{
    private static readonly Dictionary<string, CustomFunction> Functions = new()
    {
        ["cube"] = new Cube(),
        ["swap"] = new Reversal(gradients => [gradients[1], gradients[0]]),
        ["broken"] = new Reversal(_ => throw new InvalidOperationException("broken")),
    };

    private readonly Dictionary<string, NativeObject?> names = new() { ["null"] = null };
    private AutogradScope? recording;

    internal static IEnumerable<(string Title, Action Test)> Read(string path)
    {
        List<(string Title, List<string[]> Statements)> cases = [];
        foreach (string line in File.ReadLines(path).Where(line => !line.StartsWith('#')))
        {
            string[] words = line.Split(' ', StringSplitOptions.RemoveEmptyEntries);
            if (words is ["case", string title]) cases.Add((title, []));
            else if (words.Length > 0) cases[^1].Statements.Add(words);
        }
        return cases.Select(one => (one.Title, new Action(() => new Conformance().RunCase(one.Statements))));
    }

    private static T[] Parse<T>(string[] words) where T : IParsable<T> =>
        Array.ConvertAll(words, word => T.Parse(word, CultureInfo.InvariantCulture));

    private static (string, object?)[] Pairs(string[] words) =>
        [.. words.Select(word => word.Split('=')).Select(pair => (pair[0], (object?)pair[1]))];

    private static NDArray Chain(string operators, NDArray start) =>
        operators.Split(',').Aggregate(start, (x, op) => ND.Invoke(op, [x])[0]);

    private T[] Find<T>(string list) where T : NativeObject => [.. list.Split(',').Select(name => (T)names[name]!)];

    private NDArray[] Arrays(string list) => Find<NDArray>(list);

    private NDArray[]? HeadGrads(string list) => list == "null" ? null : Arrays(list);

    private void Bind(string list, IReadOnlyList<NativeObject> results)
    {
        Expect.Equal(list.Split(',').Length, results.Count);
        foreach (var (name, result) in list.Split(',').Zip(results)) names[name] = result;
    }

    private void RunCase(List<string[]> statements)
    {
        try
        {
            statements.ForEach(Run);
        }
        finally
        {
            recording?.Dispose();
        }
    }

    private void Run(string[] words)
    {
        switch (words)
        {
            case ["array", var name, var shape, .. var values]:
                names[name] = NDArray.FromArray(Parse<float>(values), Parse<long>(shape.Split(',')));
                break;
            case ["mark", var variable, var buffer, var request]:
                Autograd.MarkVariables(Arrays(variable), Arrays(buffer), Enum.Parse<OpGradReq>(request, true));
                break;
            case ["record", var state]:
                recording?.Dispose();
                recording = state == "on" ? Autograd.Record() : null;
                break;
            case ["op", var op, var results, var inputs, .. var parameters]:
                Bind(results, ND.Invoke(op, Arrays(inputs), Pairs(parameters)));
                break;
            case ["custom", var function, var results, var inputs]:
                Bind(results, Functions[function].Call(Arrays(inputs)));
                break;
            case ["backward", var heads, var headGrads, var graph]:
                Autograd.Backward(Arrays(heads), HeadGrads(headGrads), retainGraph: graph == "retain");
                break;
            case ["grad", var results, var heads, var headGrads, var variables, var graph]:
                Bind(results, Autograd.Grad(
                    Arrays(heads), Arrays(variables), HeadGrads(headGrads), graph != "free", graph == "create"));
                break;
            case ["variable", var name]:
                names[name] = Symbol.Variable(name);
                break;
            case ["symbol", var op, var name, var inputs, .. var parameters]:
                names[name] = Sym.Invoke(op, Find<Symbol>(inputs), Pairs(parameters));
                break;
            case ["cached", var name, var symbols, .. var flags]:
                names[name] = new CachedOp(
                    Symbol.Group(Find<Symbol>(symbols)), Pairs(flags).ToDictionary(f => f.Item1, f => $"{f.Item2}"));
                break;
            case ["call", var cached, var results, var inputs]:
                Bind(results, Find<CachedOp>(cached)[0].Call(Arrays(inputs)));
                break;
            case ["jacobian", var result, var operators, var input]:
                names[result] = Transforms.Jacobian(x => Chain(operators, x), Arrays(input)[0]);
                break;
            case ["hessian", var result, var operators, var input]:
                names[result] = Transforms.Hessian(x => Chain(operators, x), Arrays(input)[0]);
                break;
            case ["per_sample", var result, var operators, var weight, var rows]:
                ArrayFunction ofOne = x => [Transforms.ValueAndGrad(w => Chain(operators, w * x[1]), x[0]).Gradient];
                Bind(result, Transforms.Vmap(ofOne, inAxes: [null, 0])(Arrays($"{weight},{rows}")));
                break;
            case ["scan", var last, var stack, var op, var first, var rows]:
                (names[last], names[stack]) = Loops.Scan(
                    (carry, row) => (ND.Invoke(op, [carry, row])[0], carry), Arrays(first)[0], Arrays(rows)[0]);
                break;
            case ["expect", var name, var shape, .. var values]:
                Expect.Equal<Shape>(Parse<long>(shape.Split(',')), Arrays(name)[0].Shape);
                Expect.Values(Parse<double>(values), Arrays(name)[0]);
                break;
            case ["fails", var word, .. var statement]:
                Expect.Throws<Exception>(word, () => Run(statement));
                break;
            default:
                throw new ExpectationException($"not a statement: {string.Join(' ', words)}");
        }
    }
}
