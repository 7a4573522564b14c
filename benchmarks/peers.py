"""Time spdlab against spd_learn and pyRiemann: interleaved, with equal workloads and threads."""

import os
import statistics
import time
from dataclasses import replace
from itertools import product
from tempfile import TemporaryDirectory

import numpy as np
import torch
from braindecode import EEGClassifier
from joblib import Parallel, delayed
from joblib.externals.loky import get_reusable_executor
from pyriemann.geometry.mean import mean_riemann
from skorch.dataset import ValidSplit
from spd_learn import functional as peer
from spd_learn.models import TSMNet as PeerTSMNet

from spdlab import geometry, study
from spdlab.adaptation import adapt, entropies
from spdlab.data import from_arrays, label_shift, simulate
from spdlab.study.comparison import recalls
from spdlab.tsmnet import Training, train

# A batch size of 40 divides the 160 training trials, so both sides take four full steps per epoch.
MATCHED_TRAINING = Training(max_epochs=30, patience=30, batch_size=40, latent_size=20)
RATIOS = np.arange(1, 11) / 10


def compare_timings(name, run_spdlab, run_peer, compare_results, repeats):
    """Print a table row with both median times and the text that `compare_results` returns."""
    durations, results = ([], []), [None, None]
    for _ in range(repeats):
        for index, run in enumerate((run_spdlab, run_peer)):
            start_time = time.perf_counter()
            results[index] = run()
            durations[index].append(time.perf_counter() - start_time)
    spdlab_seconds, peer_seconds = map(statistics.median, durations)
    print(
        f"| {name} | {spdlab_seconds:.3g} | {peer_seconds:.3g} "
        f"| {peer_seconds / spdlab_seconds:.1f}x | {compare_results(*results)} |",
        flush=True,
    )


def format_accuracies(spdlab_accuracy, peer_accuracy, method):
    warning = " (LOWER)" if spdlab_accuracy < peer_accuracy else ""
    return f"{method} {spdlab_accuracy:.1%} against {peer_accuracy:.1%}{warning}"


def train_peer(source):
    """Train spd_learn's TSMNet on `source`, and return the frozen module."""
    torch.manual_seed(0)
    classifier = EEGClassifier(
        PeerTSMNet(n_chans=source.X.shape[1], n_outputs=2),
        optimizer=torch.optim.AdamW,
        lr=1e-3,  # the learning rate of TSMNet's authors
        optimizer__weight_decay=1e-4,
        batch_size=MATCHED_TRAINING.batch_size,
        max_epochs=MATCHED_TRAINING.max_epochs,
        train_split=ValidSplit(0.2, stratified=True, random_state=0),
        verbose=0,
    )
    return classifier.fit(source.X, source.labels).module_.eval().requires_grad_(False)


def split_peer_model(model, X):
    """Return the SPD features of `X`, and the model's head as a function of matrix logarithms."""
    features = model.spdnet(model.covpool(model.cnn(torch.from_numpy(X)[:, None])))
    power = model.spdbnorm.weight / model.spdbnorm.running_var.sqrt().squeeze()
    return features, lambda logs: model.head(power * peer.sym_to_upper(logs))


def adapt_peer(C, head, steps=50, logm=peer.matrix_log.apply):
    """Return the logits of RCT and of SPDIM, using spdlab's algorithm on spd_learn's operations."""
    # spd_learn's mean has no tolerance parameter. Eight Karcher steps reach 1e-8 on these features.
    whitening = peer.matrix_inv_sqrt.apply(peer.frechet_mean(C.double(), max_iter=8))
    centred = (whitening @ C.double() @ whitening).float()
    log_phi = first_moment = torch.zeros_like(centred[0])
    second_moment, iterates = 0, []
    for step in range(1, steps + 2):
        log_phi = log_phi.detach().requires_grad_()
        sqrt_phi = peer.matrix_exp.apply(peer.ensure_sym(log_phi) / 2)
        logits = head(logm(sqrt_phi @ centred @ sqrt_phi))
        loss = torch.sub(*entropies(logits, 2.0))
        iterates.append((loss.item(), logits.detach()))
        (gradient,) = torch.autograd.grad(loss, log_phi)
        # Adam, with one second moment for the whole matrix.
        first_moment = 0.9 * first_moment + 0.1 * gradient
        second_moment = 0.999 * second_moment + 0.001 * gradient.square().sum()
        denominator = (second_moment / (1 - 0.999**step)).sqrt() + 1e-8
        log_phi = log_phi - 0.01 * first_moment / (1 - 0.9**step) / denominator
    return iterates[0][1], min(iterates, key=lambda iterate: iterate[0])[1]


def benchmark_training(n_channels, settings, name, repeats):
    eeg = simulate(1, seed=7)
    if n_channels > 13:  # mix the 13 channels into n_channels, and add independent sensor noise
        rng = np.random.default_rng(0)
        X = rng.normal(size=(n_channels, 13)) @ eeg.X + rng.normal(size=(400, n_channels, 768))
        eeg = from_arrays(X, eeg.y, session=eeg.session)
    source, target = eeg[:200], eeg[200:]

    def compare_models(model, peer_model):
        features = model.features(target.X)
        spdlab_logits = model.classify(features, adapt(model, features, "rct").whitening)
        peer_logits, _ = adapt_peer(*split_peer_model(peer_model, target.X), steps=0)
        accuracies = [recalls(z, target.labels).mean() for z in (spdlab_logits, peer_logits)]
        return format_accuracies(*accuracies, "RCT")

    compare_timings(
        name, lambda: train(source, settings), lambda: train_peer(source), compare_models, repeats
    )


def benchmark_mean(n_matrices, n, repeats):
    torch.manual_seed(0)
    mixing = torch.randn(n, n).double()
    C = geometry.covariance(mixing @ torch.randn(n_matrices, n, 4 * n).double())

    def compare_means(spdlab_mean, peer_mean):
        distance = geometry.distance(spdlab_mean, peer_mean)
        assert distance < 2e-8
        assert geometry.to_tangent(C, spdlab_mean).mean(0).norm() < 1e-8
        return f"{distance:.0e} apart"

    compare_timings(
        f"Frechet mean, {n_matrices} of {n}x{n}",
        lambda: geometry.frechet_mean(C),
        lambda: mean_riemann(C.numpy(), tol=1e-8),
        compare_means,
        repeats,
    )


def benchmark_adaptation(repeats):
    eeg = simulate(1, seed=7)
    model = train(eeg[:200]).requires_grad_(False)
    C = model.features(eeg.X[200:])[label_shift(eeg.labels[200:], 0.2)]
    power = model.readout.spread

    def compare_logits(adaptation, peer_logits):
        max_error = (adaptation.path.logits[adaptation.path.best] - peer_logits[1]).abs().max()
        assert max_error < 0.005
        return f"logits {max_error:.0e} apart"

    compare_timings(
        "RCT and 50 SPDIM steps, 120 trials",
        lambda: adapt(model, C, "spdim"),
        lambda: adapt_peer(C, lambda logs: model.head(power * peer.sym_to_upper(logs))),
        compare_logits,
        repeats,
    )
    compare_timings(
        "The same, with the peer's power and LogEig as two operations, as in its TSMNet",
        lambda: adapt(model, C, "spdim"),
        lambda: adapt_peer(
            C,
            lambda logs: model.head(peer.sym_to_upper(logs)),
            logm=lambda X: peer.matrix_log.apply(peer.matrix_power.apply(X, power)),
        ),
        compare_logits,
        repeats,
    )
    compare_timings(
        "`balanced`, against spdlab's own SPDIM",
        lambda: adapt(model, C, "balanced"),
        lambda: adapt(model, C, "spdim"),
        lambda *_: "another method",
        repeats,
    )


def evaluate_peer_fold(subject, target_session):
    """Return the peer's per-class recalls with SPDIM, at each of `RATIOS`."""
    eeg = simulate(subject)
    source, target = eeg[eeg.session != target_session], eeg[eeg.session == target_session]
    features, head = split_peer_model(train_peer(source), target.X)
    subsets = (label_shift(target.labels, ratio) for ratio in RATIOS)
    return [recalls(adapt_peer(features[s], head)[1], target.labels[s]) for s in subsets]


def benchmark_study():
    """Time a sweep. Both sides run the same folds on new single-threaded joblib workers."""

    def run_spdlab():
        get_reusable_executor().shutdown()
        with TemporaryDirectory() as os.environ["SPDLAB_CACHE"]:
            rows = study.sweep(ratios=RATIOS, methods=["rct", "spdim"], training=MATCHED_TRAINING)
        del os.environ["SPDLAB_CACHE"]
        return rows.query("method == 'spdim'").balanced_accuracy.mean()

    def run_peer():
        get_reusable_executor().shutdown()
        folds = product(range(1, 13), "12")
        return np.mean(Parallel(n_jobs=-1)(delayed(evaluate_peer_fold)(*fold) for fold in folds))

    name = "Study: 12 subjects x 2 sessions x 10 ratios, empty cache"
    compare_timings(name, run_spdlab, run_peer, lambda a, b: format_accuracies(a, b, "SPDIM"), 1)


def main() -> None:
    print(f"torch {torch.__version__}, {torch.get_num_threads()} threads\n")
    print("| Work | spdlab (s) | Peer (s) | Speed-up | Answers |\n|---|---|---|---|---|")
    benchmark_training(13, MATCHED_TRAINING, "Train, (200, 13, 768), 30 epochs", repeats=5)
    benchmark_training(64, MATCHED_TRAINING, "Train, 64 channels", repeats=3)
    settings = replace(MATCHED_TRAINING, latent_size=None)
    benchmark_training(64, settings, "The same with spdlab's default latent size of 40", repeats=1)
    for n_matrices, n, repeats in [(120, 20, 21), (200, 13, 21), (1000, 64, 3)]:
        benchmark_mean(n_matrices, n, repeats)
    benchmark_adaptation(repeats=11)
    benchmark_study()


if __name__ == "__main__":
    main()
