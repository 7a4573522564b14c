"""Train TSMNet on labelled source recordings."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, islice

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch.nn.utils import parameters_to_vector, vector_to_parameters
from tqdm import tqdm

from spdlab.adaptation.statistics import compute_source_statistics
from spdlab.data import Recordings
from spdlab.data.protocol import select_validation_trials
from spdlab.data.quality import check_size_limit, check_source_classes, find_inlier_trials
from spdlab.geometry.parallel import limit_torch_threads
from spdlab.tsmnet.batches import DOMAINS_PER_BATCH, group_training_trials, sample_batches
from spdlab.tsmnet.fourier import Spectra
from spdlab.tsmnet.lagged import LaggedProducts
from spdlab.tsmnet.model import FILTER_LENGTH, MANY_CLASSES, TSMNet

MAX_LAGGED_CHANNELS = 48  # lagged products are quadratic in the channel count
MAX_STATISTICS_BYTES = 1e9  # above this, each batch's statistics are computed again
EVALUATION_BATCH_SIZE = 64


@dataclass(frozen=True)
class Training:
    """TSMNet's training settings. The same defaults are used for every data set.

    Attributes
    ----------
    max_epochs : int
    batch_size : int
        Batches are class-balanced, and drawn from at most two recordings.
    learning_rate : float
        Of the head. The spatial filters get 0.3 times this, and the temporal filters 0.1.
    head_penalty : float
        The coefficient of the squared norm of the head's weights in the loss. With K > 8 classes
        it is multiplied by `(2 / K)^2`, because the full penalty would flatten the logits.
    validation : float
        The fraction of each class of each source recording that is held out.
    patience : int
        Early stopping: the number of epochs without a lower validation loss.
    latent_size : int or None
        As in `TSMNet`.
    device : str
        A torch device that supports float64.
    """

    max_epochs: int = 100
    batch_size: int = 50
    learning_rate: float = 0.01
    head_penalty: float = 5e-3
    validation: float = 0.2
    patience: int = 10
    latent_size: int | None = None
    device: str = "cpu"

    def __post_init__(self) -> None:
        for name in ("max_epochs", "batch_size", "learning_rate", "patience"):
            if not getattr(self, name) > 0:
                raise ValueError(f"{name} must be above 0, got {getattr(self, name)}.")
        if not 0 <= self.validation < 1:
            raise ValueError(f"validation must be at least 0 and below 1, got {self.validation}.")
        try:
            torch.zeros(1, dtype=torch.float64, device=self.device).item()
        except (RuntimeError, AssertionError, TypeError, ImportError) as error:  # by device type
            message = f"device must be available and support float64, got {self.device!r}."
            raise ValueError(message) from error


DEFAULT_TRAINING = Training()


@limit_torch_threads()
@torch.inference_mode(False)
@torch.enable_grad()
def train(
    source: Recordings, settings: Training = DEFAULT_TRAINING, seed: int = 0, progress: bool = False
) -> TSMNet:
    """Train a TSMNet with early stopping, and with batch-norm statistics for each recording.

    Parameters
    ----------
    source : Recordings
        Every recording must have every class.
    settings : Training
    seed : int
        Determines the initial weights, the validation split and the batches. No global random
        state is used.
    progress : bool
        Show a progress bar.

    Returns
    -------
    TSMNet
        With the weights of the best validation epoch, in evaluation mode.
    """
    check_source_classes(source)
    inliers, power = find_inlier_trials(source)
    rng = np.random.default_rng(seed)
    strata = source.labels[inliers], source.domains[inliers]
    held_out = select_validation_trials(*strata, source.block[inliers], settings.validation, rng)
    groups = group_training_trials(*strata, held_out)
    model = TSMNet(
        source.X.shape[1],
        len(source.classes),
        n_domains=len(groups),
        latent_size=settings.latent_size,
        sfreq=source.sfreq,
        generator=torch.Generator().manual_seed(seed),
    ).to(settings.device, torch.float32)
    model.classes, model.channels = source.classes, source.channels
    model.check_shape(source.X.shape)
    check_size_limit(source.domains, model.latent_size)
    model.set_gains(power)

    encode = _build_encoder(model, source.X, inliers)
    labels, domains = (torch.as_tensor(values, device=settings.device) for values in strata)
    batches = map(torch.from_numpy, sample_batches(groups, settings.batch_size, rng))
    # An epoch has as many trials as the training set, and includes every recording.
    n_training = len(inliers) - len(held_out)
    steps = math.ceil(max(n_training / settings.batch_size, len(groups) / DOMAINS_PER_BATCH))
    take_step, valid = _build_optimiser(model, settings.learning_rate), torch.from_numpy(held_out)
    K = model.n_outputs
    penalty = settings.head_penalty * ((2 / K) ** 2 if K >= MANY_CLASSES else 1)

    best_state = {}
    epochs = range(1, settings.max_epochs + 1)
    for epoch in tqdm(epochs, "Training", unit="epoch", leave=False) if progress else epochs:
        model.train()
        losses = []
        for batch in islice(batches, steps):
            loss = cross_entropy(model.from_latent(encode(batch), domains[batch]), labels[batch])
            weights = model.batchnorm.log_scale.exp() * model.head.weight
            take_step(loss + penalty * weights.square().sum())
            losses.append(loss.item())

        model.eval()
        record = {"epoch": epoch, "train_loss": sum(losses) / steps}
        if len(valid):
            C = _encode_all(encode, valid)
            record |= _validate_model(model, C, labels[valid], domains[valid])
        model.history.append(record)
        if (best := best_epoch(model.history)) is record:
            best_state = {name: value.clone() for name, value in model.state_dict().items()}
        if epoch - best["epoch"] >= settings.patience:
            break

    model.load_state_dict(best_state)
    _fit_statistics(model, _encode_all(encode, torch.arange(len(inliers))), labels, domains, valid)
    return model


def best_epoch(history: Sequence[Mapping[str, float]]) -> Mapping[str, float]:
    """Return the record in a TSMNet's `history` of the epoch whose weights training restores."""
    return min(history, key=lambda row: row.get("valid_loss", row["train_loss"]))


@torch.no_grad()
def _fit_statistics(model: TSMNet, C: Tensor, y: Tensor, domains: Tensor, held_out: Tensor) -> None:
    """Store what adaptation may use of the source: each domain's mean, and the class statistics."""
    v = C.new_empty(len(C), model.head.weight.shape[1])
    for domain in domains.unique().tolist():
        mask = domains == domain
        v[mask] = model.batchnorm.refit_domain(C[mask].double(), y[mask], domain).to(v)
    readout = model.readout
    statistics = compute_source_statistics(v, y, readout.normals.to(v), readout.logits(v), held_out)
    model.class_means, model.logit_scatter = statistics


def _build_encoder(model: TSMNet, X: np.ndarray, inliers: np.ndarray) -> Callable[[Tensor], Tensor]:
    """Return the fastest map from indices into `inliers` to SPD features that fits in memory."""
    device, (n_trials, n_chans, n_times) = model.head.weight.device, X.shape
    is_lagged = n_chans <= MAX_LAGGED_CHANNELS
    kind, length = (LaggedProducts, FILTER_LENGTH * n_chans) if is_lagged else (Spectra, n_times)
    if 4 * n_trials * n_chans * length > MAX_STATISTICS_BYTES:
        return lambda trials: model.fast_latent(
            torch.as_tensor(X[inliers[trials.numpy()]], device=device)
        )
    statistics = kind.from_trials(X, FILTER_LENGTH, device)[torch.from_numpy(inliers)]
    return lambda trials: model.fast_latent(statistics[trials])


@torch.no_grad()
def _encode_all(encode: Callable[[Tensor], Tensor], trials: Tensor) -> Tensor:
    return torch.cat([encode(chunk) for chunk in trials.split(EVALUATION_BATCH_SIZE)])


def _build_optimiser(model: TSMNet, learning_rate: float) -> Callable[[Tensor], None]:
    """Return a function that takes one AdamW step on a loss.

    `torch.optim.AdamW` takes the same steps, but imports torch's compiler, which takes seconds.
    """
    # The filters get lower learning rates than the head, because they overfit otherwise.
    factors = {model.spatial.weight: 0.3, model.bimap.weight: 0.3, model.temporal.weight: 0.1}
    parameters = list(model.parameters())
    rates = parameters_to_vector(torch.full_like(p, factors.get(p, 1)) for p in parameters)
    rates, weights = learning_rate * rates, parameters_to_vector(parameters).detach()
    vector_to_parameters(weights, parameters)  # each parameter is now a view of `weights`
    first_moment, second_moment, steps = 0 * weights, 0 * weights, count(1)

    def take_step(loss: Tensor) -> None:
        gradient = torch.cat([g.flatten() for g in torch.autograd.grad(loss, parameters)])
        step = next(steps)
        first_moment.lerp_(gradient, 0.1)
        second_moment.lerp_(gradient.square(), 0.001)
        norm = (second_moment / (1 - 0.999**step)).sqrt_().add_(1e-8)
        update = (1e-4 * weights).addcdiv_(first_moment, norm, value=1 / (1 - 0.9**step))
        weights.sub_(rates * update)

    return take_step


@torch.no_grad()
def _validate_model(model: TSMNet, C: Tensor, y: Tensor, domains: Tensor) -> dict[str, float]:
    """Return the loss and accuracy with classes weighted equally, as they are in the batches."""
    logits, weights = model.from_latent(C, domains), 1 / y.bincount()[y].to(C)
    weights /= weights.sum()
    loss = weights @ cross_entropy(logits, y, reduction="none")
    accuracy = weights[logits.argmax(1) == y].sum()
    return {"valid_loss": loss.item(), "valid_accuracy": accuracy.item()}
