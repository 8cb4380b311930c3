"""Every CPU target gives the reference's bits and errors, at any number of threads.

SCATTER_TEST_SEEDS=FIRST:LAST runs other seeds than the usual ones.
"""

import pytest
from differential import seeds
from random_kernels import LARGE, SMALL, Kernel, assert_matches_reference

THREADS = (1, 2, 7)


@pytest.mark.parametrize("seed", seeds(24))
def test_cpu_scatters(seed):
    assert_matches_reference(Kernel.random(seed), seed, ["cpu"], SMALL + LARGE, THREADS)


@pytest.mark.parametrize("seed", seeds(9))
def test_cpu_gathers(seed):
    kernel = Kernel.random(seed, is_gather=True)
    assert_matches_reference(kernel, seed, ["cpu"], SMALL + LARGE[seed % 2 :: 2], THREADS)


@pytest.mark.parametrize("seed", seeds(24))
def test_sequential_targets(seed):
    kernel = Kernel.random(seed + 900, is_gather=seed % 4 == 3)
    assert_matches_reference(kernel, seed, ["loops", "linalg"], SMALL)
