"""Class-balanced batches of source trials."""

from collections.abc import Iterator

import numpy as np

DOMAINS_PER_BATCH = 2  # few, so that each domain's batch mean has enough trials

type Groups = list[list[np.ndarray]]  # trial indices by domain, then by class


def group_training_trials(labels: np.ndarray, domains: np.ndarray, held_out: np.ndarray) -> Groups:
    trials = np.setdiff1d(np.arange(len(labels)), held_out)
    labels, domains = labels[trials], domains[trials]
    return [
        [trials[(domains == domain) & (labels == label)] for label in range(labels.max() + 1)]
        for domain in range(domains.max() + 1)
    ]


def sample_batches(groups: Groups, size: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Yield batches of about `size` trials indefinitely, with balanced classes in each domain."""
    n_domains = min(DOMAINS_PER_BATCH, len(groups))
    group_size = max(1, size // (n_domains * len(groups[0])))
    while True:
        order = rng.permutation(len(groups))  # sample the domains without replacement
        for start in range(0, len(order), n_domains):
            batch = []
            for domain in np.roll(order, -start)[:n_domains]:
                count = min(group_size, max(len(trials) for trials in groups[domain]))
                batch += [rng.choice(t, count, replace=len(t) < count) for t in groups[domain]]
            yield np.concatenate(batch)
