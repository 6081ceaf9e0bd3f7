"""Prints the shares of draws that causal-learn's KCI and RCIT reject at 5%, and their seconds a test.

Usage: conditional-rivals.py FILE DRAWS SAMPLES. The file holds doubles: for each draw x, y and
then the columns of z.
"""

import sys
import time

import numpy as np
from causallearn.utils.cit import CIT

path, count, samples = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
draws = np.fromfile(path).reshape(count, -1, samples)
given = list(range(2, draws.shape[1]))
for method in ("kci", "rcit"):
    np.random.seed(1)
    p_values, seconds = [], []
    for draw in draws:
        start = time.perf_counter()
        p_values.append(CIT(draw.T.copy(), method)(0, 1, given))
        seconds.append(time.perf_counter() - start)
    print(np.mean(np.array(p_values) <= 0.05), np.median(seconds))
