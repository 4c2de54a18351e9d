"""What the peers compute for published_models.py, each in its own environment. It writes FOLDER/expected.npy.

Usage: published_peers.py minilm MODEL FOLDER THREADS | resnet18 FOLDER
"""

import sys
import timeit

import numpy as np


def minilm(path, folder, threads):
    """Prints the seconds of the fastest run on the first sentence."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(threads)
    session, inputs = onnxruntime.InferenceSession(path, options), dict(np.load(f"{folder}/inputs.npz"))
    first = {name: x[:1] for name, x in inputs.items()}
    print(min(timeit.repeat(lambda: session.run(None, first), number=1, repeat=30)))
    np.save(f"{folder}/expected.npy", session.run(None, inputs)[0])


def resnet18(folder):
    import torch
    from torch.nn import functional

    arrays = {name: torch.from_numpy(x) for name, x in np.load(f"{folder}/inputs.npz").items()}

    def layer(x, convolution, norm, stride=1):
        weight = arrays[f"{convolution}.weight"]
        x = functional.conv2d(x, weight, stride=stride, padding=weight.shape[-1] // 2)
        parts = ("running_mean", "running_var", "weight", "bias")
        return functional.batch_norm(x, *(arrays[f"{norm}.{part}"] for part in parts))

    x = functional.max_pool2d(layer(arrays["images"], "conv1", "bn1", 2).relu(), 3, 2, 1)
    for block in (f"layer{stage}.{k}" for stage in (1, 2, 3, 4) for k in (0, 1)):
        shrinks = f"{block}.downsample.0.weight" in arrays
        shortcut = layer(x, f"{block}.downsample.0", f"{block}.downsample.1", 2) if shrinks else x
        x = layer(x, f"{block}.conv1", f"{block}.bn1", 2 if shrinks else 1).relu()
        x = (layer(x, f"{block}.conv2", f"{block}.bn2") + shortcut).relu()
    np.save(f"{folder}/expected.npy", functional.linear(x.mean((2, 3)), arrays["fc.weight"], arrays["fc.bias"]).numpy())


if __name__ == "__main__":
    {"minilm": minilm, "resnet18": resnet18}[sys.argv[1]](*sys.argv[2:])
