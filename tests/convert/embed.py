"""Python's side of published_models.py. embed.pl and the C# tests' `--embed` do the same.

It saves the embeddings of FOLDER's sentences. Then it prints the seconds of the fastest run on the first sentence, and
a loss before and after one step of training.
"""

import sys
import timeit

import mxautograd as mx

if __name__ == "__main__":
    folder = sys.argv[1]
    model, inputs = mx.nn.load_checkpoint(f"{folder}/minilm"), mx.nd.load(f"{folder}/inputs.safetensors")
    first = {name: x[:1] for name, x in inputs.items()}
    seconds = min(timeit.repeat(lambda: model(**first), number=1, repeat=30))
    mx.nd.save(f"{folder}/embeddings.safetensors", {"embeddings": model(**inputs)})
    optimizer = mx.optim.SGD(model.parameters(), learning_rate=0.1)
    with mx.autograd.record():
        loss = model(**inputs).square().mean()
    loss.backward()
    optimizer.step()
    print(seconds, loss.asscalar(), model(**inputs).square().mean().asscalar())
