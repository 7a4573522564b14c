"""Ablate one hyperparameter at a time on PhysioNet, by nested cross-validation over subjects.

The 12 subjects form four groups. For a target group, each other group in turn is the validation
set, and the remaining two are the training set. So a column never uses its target group's trials.
"""

from itertools import chain, combinations, product
from unittest.mock import patch

import pandas as pd
import torch
from joblib import Parallel, delayed

from spdlab import study
from spdlab.adaptation import adapt
from spdlab.data import concatenate
from spdlab.study.comparison import recalls
from spdlab.tsmnet import Training, train
from spdlab.tsmnet.layers import TemporalFilters

SUBJECT_GROUPS = {"1-3": (1, 2, 3), "4-6": (4, 5, 6), "7-9": (7, 8, 9), "10-12": (10, 11, 12)}
SEEDS = (100, 101)
ABLATIONS = {
    "defaults": {},
    "latent size 20": {"training": Training(latent_size=20)},
    "no head penalty": {"training": Training(head_penalty=0)},
    "5 epochs": {"training": Training(max_epochs=5)},
    "all temporal filters random": {"random_filters": True},
    "band 4-36 Hz": {"band": (4, 36)},
    "window 0.5-3 s": {"window": (0.5, 3)},
}


def evaluate_ablation(name, held_out_groups, seed):
    """Return RCT's accuracy on each subject of the two `held_out_groups`, as table rows."""
    dataset_options = dict(ABLATIONS[name])
    training = dataset_options.pop("training", Training())
    random_filters = dataset_options.pop("random_filters", False)
    dataset = study.open_dataset("physionet", **dataset_options)

    def load_group(group):
        return [dataset.load(str(subject)) for subject in SUBJECT_GROUPS[group]]

    def make_temporal_filters(weight):
        if random_filters:  # replace the first filter, which is initialised as a unit impulse
            weight[0] = torch.randn(25, generator=torch.Generator().manual_seed(seed + 1)) / 5
        return TemporalFilters(weight)

    training_groups = [group for group in SUBJECT_GROUPS if group not in held_out_groups]
    source = concatenate([recording for g in training_groups for recording in load_group(g)])
    with patch("spdlab.tsmnet.model.TemporalFilters", make_temporal_filters):
        model = train(source, training, seed)
    rows = []
    for validation_group, target_group in (held_out_groups, held_out_groups[::-1]):
        for recording in load_group(validation_group):
            features = model.features(recording.X)
            logits = model.classify(features, adapt(model, features, "rct").whitening)
            accuracy = 100 * recalls(logits, recording.labels).mean()
            rows.append({"setting": name, "target": target_group, "accuracy": accuracy})
    return rows


def main() -> None:
    jobs = product(ABLATIONS, combinations(SUBJECT_GROUPS, 2), SEEDS)
    results = Parallel(n_jobs=-1)(delayed(evaluate_ablation)(*job) for job in jobs)
    rows = pd.DataFrame(chain.from_iterable(results))
    table = rows.pivot_table("accuracy", "setting", "target", sort=False)[list(SUBJECT_GROUPS)]
    print(table.assign(mean=table.mean(axis=1)).round(1))


if __name__ == "__main__":
    main()
