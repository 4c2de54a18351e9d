"""Two published models against their peers: `make test-pretrained`, which downloads them from Hugging Face.

The environment names the programs that run each side. They exchange safetensors files and .npz files in one folder.
"""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from huggingface_hub import hf_hub_download

import mxautograd as mx
from mxautograd import nn

HERE = Path(__file__).parent
TOKENS, VOCABULARY = 128, 30522
THREADS = os.environ.get("OMP_NUM_THREADS", "0")  # without it, each side takes its default
EMBEDDERS = {
    "Python": [sys.executable, HERE / "embed.py"],
    "Perl": [*shlex.split(os.environ["PERL"]), HERE / "embed.pl"],
    "C#": shlex.split(os.environ["CSHARP_EMBED"]),
}


def printed_numbers(*command):
    return [
        float(word) for word in subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.split()
    ]


def peer(python, *arguments):
    return printed_numbers(os.environ[python], HERE / "published_peers.py", *arguments)


@pytest.fixture(scope="module")
def minilm(tmp_path_factory):
    """A folder with the converted model and three sentences' tokens, two of them padded; and the ONNX file."""
    folder, path = tmp_path_factory.mktemp("minilm"), hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    convert = ["convert", path, folder / "minilm", "--shape", f"input_ids=1,{TOKENS}"]
    subprocess.run([sys.executable, "-m", "mxautograd", *convert], stdout=subprocess.DEVNULL, check=True)
    rng = np.random.default_rng(0)
    mask = (np.arange(TOKENS) < np.array([[TOKENS], [40], [7]])).astype("int64")
    inputs = {
        "input_ids": rng.integers(1000, VOCABULARY, mask.shape) * mask,
        "attention_mask": mask,
        "token_type_ids": (np.arange(TOKENS) >= 20) * mask,
    }
    np.savez(folder / "inputs.npz", **inputs)
    safetensors.numpy.save_file(inputs, folder / "inputs.safetensors")
    return folder, path


@pytest.mark.parametrize("language", EMBEDDERS)
def test_minilm_gives_the_embeddings_of_onnx_runtime_and_trains(minilm, language, capsys):
    folder, path = minilm
    (theirs,) = peer("RUNTIMES_PYTHON", "minilm", path, folder, THREADS)
    ours, loss_before, loss_after = printed_numbers(*EMBEDDERS[language], folder)
    embeddings = safetensors.numpy.load_file(folder / "embeddings.safetensors")["embeddings"]
    (folder / "embeddings.safetensors").unlink()
    expected = np.load(folder / "expected.npy")
    with capsys.disabled():
        print(
            f"\n{language}: off by {np.abs(embeddings - expected).max():.1e} at most; {1e3 * ours:.1f} ms a sentence,"
            f" {theirs / ours:.2f} times as fast as ONNX Runtime; a step takes the loss from {loss_before:.4f}"
            f" to {loss_after:.4f}"
        )
    np.testing.assert_allclose(embeddings, expected, rtol=0, atol=1e-4, strict=True)
    assert loss_before == pytest.approx((expected**2).mean(), rel=1e-4)
    assert loss_after < 0.99 * loss_before


class Block(nn.Module):
    def __init__(self, channels, stride):
        self.conv1, self.bn1 = nn.Conv2d(channels, 3, stride=stride, padding=1, bias=False), nn.BatchNorm()
        self.conv2, self.bn2 = nn.Conv2d(channels, 3, padding=1, bias=False), nn.BatchNorm()
        shortcut = (
            [nn.Conv2d(channels, 1, stride=stride, bias=False), nn.BatchNorm()] if stride > 1 else [nn.Identity()]
        )
        self.downsample = nn.Sequential(*shortcut)

    def forward(self, x):
        return (self.bn2(self.conv2(self.bn1(self.conv1(x)).relu())) + self.downsample(x)).relu()


class ResNet18(nn.Module):
    def __init__(self):
        self.conv1, self.bn1 = nn.Conv2d(64, 7, stride=2, padding=3, bias=False), nn.BatchNorm()
        self.pool = nn.MaxPool2d(3, stride=2, padding=1)
        self.layer1, self.layer2, self.layer3, self.layer4 = (
            nn.Sequential(Block(channels, 1 if channels == 64 else 2), Block(channels, 1))
            for channels in (64, 128, 256, 512)
        )
        self.fc = nn.Dense(1000)

    def forward(self, x):
        x = self.pool(self.bn1(self.conv1(x)).relu())
        return self.fc(self.layer4(self.layer3(self.layer2(self.layer1(x)))).mean(axis=(2, 3)))


def test_resnet18_gives_the_logits_of_pytorch(tmp_path, capsys):
    path = hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")
    images = np.random.default_rng(0).standard_normal((2, 3, 224, 224), "float32")
    np.savez(tmp_path / "inputs.npz", images=images, **safetensors.numpy.load_file(path))
    peer("PEERS_PYTHON", "resnet18", tmp_path)
    expected, net = np.load(tmp_path / "expected.npy"), ResNet18()
    net.load(path)
    for logits in (net(mx.nd.array(images)).asnumpy(), net.compile()(mx.nd.array(images)).asnumpy()):
        with capsys.disabled():
            print(f"\nresnet18: off by {np.abs(logits - expected).max():.1e} at most")
        np.testing.assert_allclose(logits, expected, rtol=0, atol=1e-4, strict=True)


def test_files_pass_both_ways_through_the_safetensors_package(tmp_path):
    dtypes = ("bool", "float16", "float64", "uint8", "float32", "int8", "int64", "int32")
    arrays = {f"ö {t} {shape}": np.full(shape, 3).astype(t) for t in dtypes for shape in ((), (0, 2), (3, 1))}
    arrays["counting"] = np.arange(24, dtype="float32").reshape(2, 3, 4)
    safetensors.numpy.save_file(arrays, tmp_path / "theirs.safetensors", {"format": "np"})
    loaded = mx.nd.load(tmp_path / "theirs.safetensors")
    mx.nd.save(tmp_path / "ours.safetensors", loaded)
    for found in (
        {name: x.asnumpy() for name, x in loaded.items()},
        safetensors.numpy.load_file(tmp_path / "ours.safetensors"),
    ):
        assert found.keys() == arrays.keys()
        for name, x in arrays.items():
            np.testing.assert_array_equal(found[name], x, strict=True)
