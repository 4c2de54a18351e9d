import numpy as np

from samples.sample import Fixed, Positive, Sample, Uniform


def likelihood(background, alpha, beta, state, lags, marks, lengths, ends):
    """Sums over all earlier events, where the operator keeps a state."""
    results = []
    for n, (length, end) in enumerate(zip(lengths.astype(int), ends, strict=True)):
        times, kinds = np.cumsum(lags[n, :length]), marks[n, :length].astype(int)

        def memory(time, n=n, times=times, kinds=kinds):
            left = np.exp(-beta[kinds] * (time - times)) * (times < time)
            return state[n] * np.exp(-beta * time) + np.bincount(kinds, left, len(beta))

        rates = [(background[n] + alpha * beta * memory(time))[kind] for time, kind in zip(times, kinds, strict=True)]
        integral = np.sum(background[n] * end + alpha * state[n] * (1 - np.exp(-beta * end)))
        integral += np.sum(alpha[kinds] * (1 - np.exp(-beta[kinds] * (end - times))))
        results.append((np.log(rates).sum() - integral, memory(end)))
    return [np.array(column) for column in zip(*results, strict=True)]


MARKS = [[0, 1, 1, 0], [1, 1, 9, -4], [9, 9, 9, 9]]

SAMPLES = [
    Sample(
        "_contrib_hawkesll",
        [
            *(Positive(3, 2), Positive(2), Positive(2), Positive(3, 2), Uniform((3, 4), 0.1, 0.5)),
            *(Fixed(MARKS, "int32"), Fixed([4, 2, 0]), Uniform((3,), 2, 3)),
        ],
        likelihood,
    )
]
