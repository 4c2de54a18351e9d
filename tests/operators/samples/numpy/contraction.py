import numpy as np

from samples.sample import Fixed, Sample

A, B = np.arange(12).reshape(2, 2, 3) - 4, np.arange(12).reshape(2, 3, 2)

SAMPLES = [Sample("_integer_batch_dot", [Fixed(A, "int64"), Fixed(B, "int64")], np.matmul, dtypes=("int64",), order=0)]
