import numpy as np

from samples.sample import INTEGERS, Fixed, Sample

OPERANDS = [Fixed([12, 0, 127, 5]), Fixed([[0], [3], [8], [70]])]

SAMPLES = [
    Sample(f"_{name}", OPERANDS, getattr(np, name), dtypes=INTEGERS)
    for name in ["bitwise_and", "bitwise_or", "bitwise_xor", "left_shift", "right_shift", "gcd"]
]
