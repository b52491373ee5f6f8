import numpy as np
import pytest
from numba import njit

from azero.core.seeds import derive_all, gamma, gumbel, pick_all


def test_derive_is_splitmix64():
    """Its first outputs for the seed 0."""
    expected = [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4, 0x06C45D188009454F]
    assert derive_all(0, [0, 1, 2]).view(np.uint64).tolist() == expected


def test_pick_is_uniform_over_the_allowed_places():
    allowed = np.tile([False, True, True, False, True], (30_000, 1))
    shares = np.bincount(pick_all(allowed, np.arange(30_000))) / 30_000
    np.testing.assert_allclose(shares, [0, 1 / 3, 1 / 3, 0, 1 / 3], atol=0.01)


@njit
def draw(seeds, shape):
    return [gamma(seed, shape) if shape else gumbel(seed, 0) for seed in seeds]


@pytest.mark.parametrize("shape", [0.0, 0.2, 1.0, 5.0])
def test_noise_has_the_quantiles_of_numpy(shape):
    rng, levels = np.random.default_rng(0), np.linspace(0.05, 0.95, 10)
    theirs = rng.gamma(shape, size=50_000) if shape else rng.gumbel(size=50_000)
    ours = np.sort(draw(derive_all(1, np.arange(50_000)), shape))
    np.testing.assert_allclose(
        np.searchsorted(ours, np.quantile(theirs, levels)) / 50_000, levels, atol=0.01
    )
