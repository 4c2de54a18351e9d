import numpy as np

from samples.helpers.twins import twins
from samples.sample import Fixed, Sample

SAMPLES = twins("full_like", "_npi_full_like", [Fixed([1, 2])], lambda x: np.full(2, 3), {"fill_value": 3})
SAMPLES.append(
    Sample("_numpy_linspace_between", [(2, 1), (3,)], lambda a, b: np.linspace(a, b, 4, axis=1), {"num": 4, "axis": 1})
)


def add(name, expected, params, prefixes=("_numpy_", "_npi_"), dtypes=("float64", "float32")):
    for prefix, dtype in zip(prefixes, dtypes, strict=False):
        options = {"dtypes": ("float64",), "output_dtype": params.get("dtype", dtype)}
        SAMPLES.append(Sample(prefix + name, [], lambda: expected, params, **options))


add("zeros", np.zeros((2, 3)), {"shape": (2, 3)})
add("ones", np.ones(2), {"shape": (2,), "dtype": "bool"})
add("full", np.full(2, 0.1), {"shape": (2,), "fill_value": 0.1}, ["_numpy_"])
add("eye", np.eye(2, 4, 1), {"N": 2, "M": 4, "k": 1})
add("identity", np.eye(2), {"shape": (2, 2)}, ["_npi_"], ["float32"])
add("arange", np.arange(1, -1, -0.3), {"start": 1, "stop": -1, "step": -0.3})
add("arange", np.arange(3, 10, 3), {"start": 3, "stop": 10, "step": 3, "dtype": "int8"}, ["_numpy_"])
add("linspace", np.linspace(0, 1, 4), {"start": 0, "stop": 1, "num": 4}, ["_numpy_"])
add("linspace", np.array([-2, -1, 1]), {"start": -2, "stop": 1, "num": 3, "dtype": "int32"}, ["_numpy_"])
add("logspace", np.logspace(0, 2, 4, False, 3), {"start": 0, "stop": 2, "num": 4, "endpoint": False, "base": 3})
add("indices", np.indices((2, 3)), {"dimensions": (2, 3)}, dtypes=["int64", "int32"])
add("hanning", np.hanning(5), {"M": 5})
add("hamming", np.hamming(1), {"M": 1})
add("blackman", np.blackman(6), {"M": 6})
