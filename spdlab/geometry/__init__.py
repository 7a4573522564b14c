"""The affine-invariant geometry of symmetric positive definite (SPD) matrices.

The functions take tensors of shape (..., n, n) in float32 or float64, broadcast over the leading
axes, validate their input, and are differentiable once. Inner loops, whose matrices are SPD by
construction, call `spectral` directly.
"""

from spdlab.geometry.covariances import covariance
from spdlab.geometry.functions import expm, invsqrtm, logm, powm, sqrtm
from spdlab.geometry.mean import class_balanced_mean, frechet_mean, karcher_mean
from spdlab.geometry.metric import congruence, distance, exp_map, geodesic, log_map
from spdlab.geometry.tangent import from_tangent, to_tangent, unvectorise, vectorise
