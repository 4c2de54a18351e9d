"""test_accuracy.py covers these functions' last digits."""

from scipy import special, stats

from samples.sample import At, Fixed, Positive, Sample, Uniform

WIDE = Uniform((3, 7), 0.1, 3, signed=True)
BETWEEN_POLES = At([-0.4, -1.5, -2.7, -6.3, 0.3, 7.5])

SAMPLES = [
    Sample("erf", [WIDE], special.erf),
    Sample("erfinv", [(2, 3)], special.erfinv),
    Sample("_normal_cdf", [WIDE], stats.norm.cdf),
    Sample("_normal_pdf", [WIDE], stats.norm.pdf),
    Sample("gamma", [Positive(2, 3)], special.gamma, order=4),
    Sample("gamma", [At([-0.4, -1.5, -2.7])], special.gamma),
    Sample("gammaln", [BETWEEN_POLES], special.gammaln, order=5),
    Sample("_polygamma", [Positive(3), Fixed([0, 1, 2])], lambda x, n: special.polygamma(n.astype(int), x)),
]
