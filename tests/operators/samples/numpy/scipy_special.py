import numpy as np
from scipy import special

from samples.sample import At, Fixed, Positive, Sample, Uniform

WIDE = ("float64", "float32")
EITHER_SIDE_OF_POLES = [-2.3, -1.4, -0.6, 0.7, 3.2]

SAMPLES = [
    Sample("_numpy_sinc", [At([-2.3, -0.16, -0.15, 0, 1e-9, 0.4])], np.sinc, dtypes=WIDE),
    Sample("_numpy_erfc", [(2, 3)], special.erfc),
    Sample("_numpy_log_expit", [Uniform((5,), 0.1, 40, signed=True)], special.log_expit),
    Sample("_numpy_logit", [Uniform((8,), 0.1, 0.9)], special.logit),
    Sample("_numpy_logit", [Fixed([0, 1, -1])], lambda _: np.array([-np.inf, np.inf, np.nan])),
    Sample("_numpy_gammasgn", [Fixed(EITHER_SIDE_OF_POLES)], special.gammasgn),
    Sample("_numpy_rgamma", [At([*EITHER_SIDE_OF_POLES, -3, -1, 0, 0.5])], special.rgamma, dtypes=WIDE),
    Sample("_numpy_rgamma", [Fixed([-400, 400, np.inf, np.nan])], lambda _: np.array([0, 0, 0, np.nan])),
    Sample("_numpy_xlogy", [At([0, 2, -1]), Positive(2, 1)], special.xlogy),
    Sample("_numpy_xlogy", [Fixed([0, 0, 1]), Fixed([0, np.nan, 0])], special.xlogy),
    Sample("_numpy_betaln", [Positive(2, 3), Positive(3)], special.betaln),
    Sample("_numpy_beta", [At(EITHER_SIDE_OF_POLES), At([[1.85]])], special.beta, dtypes=WIDE),
    Sample("_numpy_logsumexp", [(2, 3, 2)], lambda x: special.logsumexp(x, (0, 2)), {"axis": (0, -1)}),
    Sample("_numpy_logsumexp", [(2, 3)], special.logsumexp),
    Sample(
        "_numpy_logsumexp",
        [Fixed([[1000, 1000], [-np.inf, -np.inf], [np.inf, 0]])],
        lambda _: np.array([[1000 + np.log(2)], [-np.inf], [np.inf]]),
        {"axis": 1, "keepdims": True},
    ),
]
