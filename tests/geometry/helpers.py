import torch
from hypothesis import strategies as st

from spdlab.geometry import spectral

seeds, sizes = st.integers(0, 10**6), st.integers(1, 6)


def sample_normal(seed, *shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed), dtype=torch.float64)


def sample_spd(seed, count, n, dispersion=1.0):
    U = torch.linalg.qr(sample_normal(seed, count, n, n)).Q
    return spectral.symmetrise(
        spectral.compose_matrix((dispersion * sample_normal(seed + 1, count, n)).exp(), U)
    )


def make_diagonal(*values, dtype=torch.float64):
    return torch.tensor(values, dtype=dtype).diag()


def sample_invertible(seed, n):
    return torch.linalg.qr(sample_normal(seed + 2, n, n)).Q @ sample_spd(seed + 3, 1, n)[0]
