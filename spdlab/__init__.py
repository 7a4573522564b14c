"""spdlab: learn Riemannian domain adaptation, and check it."""

import lazy_loader

# Names load on first use, so that `spdlab --help` does not import torch.
__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submodules=["adaptation", "data", "geometry", "plots", "study", "tangent", "theory", "tsmnet"],
    submod_attrs={"tsmnet": ["TSMNet"], "estimator": ["SPDClassifier", "TSMNetClassifier"]},
)
