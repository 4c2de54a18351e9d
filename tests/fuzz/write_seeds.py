"""Writes the fuzzers' first inputs, from the sample table and the library's own writers.

Usage: write_seeds.py FOLDER
"""

import io
import json
import struct
import sys
from pathlib import Path

import numpy as np
from PIL import Image

import mxautograd as mx
from sample_calls import array, parameter_texts
from sample_symbols import SAMPLES, as_symbol
from samples import all_samples
from samples.sample import EVERY_DTYPE

SHAPES = [(), (0, 3), (3,), (2, 1, 2)]


def params_seeds(scratch):
    arrays = {f"{dtype}-{len(shape)}": array(np.ones(shape, dtype)) for dtype in EVERY_DTYPE for shape in SHAPES}
    arrays |= {stype: array(np.eye(3)[::2]).tostype(stype) for stype in ("csr", "row_sparse")}
    for name, x in arrays.items():
        mx.nd.save(scratch, {"arg:weight": x, "aux:mean": x})
        yield f"named-{name}", scratch.read_bytes()
        mx.nd.save(scratch, [x])
        yield f"list-{name}", scratch.read_bytes()
        header_bytes = 3 * 8
        yield f"record-{name}", scratch.read_bytes()[header_bytes:]
    mx.nd.save(scratch.with_suffix(".safetensors"), {"weight": arrays["float32-1"]})
    yield "other-format", scratch.with_suffix(".safetensors").read_bytes()


def safetensors_seeds(scratch):
    """The header is a line of its own, with no length before it."""
    for dtype in EVERY_DTYPE:
        mx.nd.save(scratch, {f"größe\n{len(shape)}": array(np.ones(shape, dtype)) for shape in SHAPES})
        content = scratch.read_bytes()
        end = 8 + int.from_bytes(content[:8], "little")
        yield dtype, content[8:end] + b"\n" + content[end:]
    header = b'{"__metadata__":{"format":"pt"},"w":{"dtype":"BF16","shape":[2],"data_offsets":[0,4]}}'
    yield "bfloat16", header + b"\n" + bytes(4)


def symbol_seeds():
    """Variables carry their shapes, so that inference reaches each operator's own checks."""
    for name, sample in SAMPLES.items():
        graph, values = json.loads(as_symbol(sample).tojson(remove_amp_cast=False)), sample.draw()
        graph["attrs"]["is_np_shape"] = ["int", 1]
        for position, x in zip(graph["arg_nodes"], values, strict=True):
            graph["nodes"][position]["attrs"] = {"__shape__": str(x.shape)}
        yield name, json.dumps(graph, separators=(",", ":")).encode()
    net = mx.sym.BatchNorm(mx.sym.Convolution(mx.sym.var("x", shape=(0, 3, 8, 8)), kernel=(3, 3), num_filter=2))
    text = mx.sym.SoftmaxOutput(mx.sym.FullyConnected(net + net, num_hidden=2), lr_mult=2).tojson()
    yield "network", text.encode()
    yield "old-network", text.replace('"attrs"', '"param"').encode()


def attribute_seeds():
    for name, sample in all_samples().items():
        lines = [sample.operator, *(text for pair in parameter_texts(sample).items() for text in pair)]
        yield name, "\n".join(lines).encode()


def table_seeds():
    yield "csv", b'\xef\xbb\xbf1,2\r\n\r\n "3" , 4.0e1,,\n255,0\r7,8'
    yield "csv-floats", b"-1.5e-3,inf\n.5,nan\n9223372036854775807,0.12345678901234567890\n"
    yield "csv-header", b"x;y\n1,5;2\n"
    yield "libsvm", b"# comment\n1 qid:2 0:2 999:4 # more\r\n0\n\n+3\t1:5.0\n2 7:1e2"


def picture_seeds():
    exif = Image.Exif()
    exif[0x112] = 6
    for kind, mode in [("JPEG", "RGB"), ("JPEG", "CMYK"), ("PNG", "L"), ("PNG", "RGBA")]:
        file = io.BytesIO()
        Image.new(mode, (7, 3)).save(file, kind, exif=exif)
        record = struct.pack("<IfQQ7f", 7, 0, 1, 0, 2, 5, 1, 0.1, 0.2, 0.8, 0.9) + file.getvalue()[:300]
        yield f"{kind}-{mode}", (struct.pack("<2I", 0xCED7230A, len(record)) + record + bytes(-len(record) % 4)) * 2


def main(folder):
    seeds = {"params": params_seeds(folder / "scratch"), "symbol": symbol_seeds(), "attributes": attribute_seeds()}
    seeds["safetensors"] = safetensors_seeds(folder / "scratch.safetensors")
    seeds |= {"tables": table_seeds(), "pictures": picture_seeds()}
    for target, contents in seeds.items():
        (folder / target).mkdir(parents=True, exist_ok=True)
        for name, content in contents:
            (folder / target / name).write_bytes(content)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
