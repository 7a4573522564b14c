"""The MOABB motor-imagery data sets that can be read, and the preprocessing of each."""

import difflib
import math
import re
from dataclasses import dataclass, replace

from spdlab.data.download.transfer import DownloadInfo
from spdlab.data.preprocessing import EpochingConfig, check_band

OPTIONS = ("classes", "band", "window", "resample")  # of `EpochingConfig`, which MOABB applies


@dataclass(frozen=True)
class Recipe:
    code: str  # the class name in moabb.datasets
    subjects: tuple[str, ...]
    classes: tuple[str, ...]
    licence: str
    megabytes: float | None = None  # per subject
    band: tuple[float, float] = (8, 32)  # Hz
    window: tuple[float, float | None] = (0, None)  # seconds into the task; None is its end
    resample: float | None = None

    def apply_config(self, config: EpochingConfig) -> Recipe:
        recipe = replace(self, **{name: v for name in OPTIONS if (v := getattr(config, name))})
        check_band(recipe.band, recipe.resample or math.inf)
        return recipe

    @property
    def download(self) -> DownloadInfo:
        if self.code == "PhysionetMI":  # three runs have the single fists, three more the others
            return DownloadInfo(self.code, 15.6 if self.needs_feet_runs else 7.8, self.licence)
        return DownloadInfo(self.code, self.megabytes, self.licence)

    @property
    def needs_feet_runs(self) -> bool:
        return bool({"feet", "hands"} & set(self.classes))


_SUBJECTS = tuple(str(number) for number in range(1, 13))
RECIPES = {
    "bnci2015-001": Recipe(
        "BNCI2015_001", _SUBJECTS, ("feet", "right_hand"), "CC BY-NC-ND 4.0", 150,
        band=(4, 36), window=(1, 4), resample=256,
    ),
    "physionet": Recipe("PhysionetMI", _SUBJECTS, ("left_hand", "right_hand"), "ODC-By 1.0"),
}  # fmt: skip

_LOADER_HINT = "Load it with MOABB, and pass the result to spdlab.data.from_moabb"
UNSUPPORTED = {
    "BNCI2022_001": "has one event type, and classification needs at least two",
    "FakeDataset": "is simulated noise for MOABB's tests",
    "Kaneshiro2015": "is a visual recognition data set, not motor imagery",
    "Shin2017A": f"requires accepting its licence with accept=True. {_LOADER_HINT}",
    "Shin2017B": f"requires accepting its licence with accept=True. {_LOADER_HINT}",
    "Stieger2021": f"accesses the network on every read. {_LOADER_HINT}",
}


def find_recipe(name: str, suggestions: tuple[str, ...]) -> Recipe:
    """Return the recipe for a name, ignoring case and separators."""

    def normalise_name(text: str) -> str:
        return re.sub(r"[-_ ]", "", text).lower()

    key, recipes = normalise_name(name), {normalise_name(k): v for k, v in RECIPES.items()}
    if key in recipes:
        return recipes[key]
    from moabb.datasets.utils import dataset_list  # slow to import

    classes = {cls.__name__: cls for cls in dataset_list}
    names = {normalise_name(known): known for known in (*suggestions, *classes)}
    if names.get(key) not in classes:
        similar = " or ".join(names[k] for k in difflib.get_close_matches(key, names, n=2))
        raise ValueError(
            f"dataset must be {', '.join(suggestions)}, a MOABB motor-imagery name or a file, "
            f"got {name!r}." + f" Did you mean {similar}?" * bool(similar)
        )
    if (code := names[key]) in UNSUPPORTED:
        raise ValueError(f"{code} {UNSUPPORTED[code]}.")
    dataset = classes[code]()
    if dataset.paradigm != "imagery":
        raise ValueError(f"{code} is a {dataset.paradigm} data set, not motor imagery.")
    # By default: every subject and every movement, at no more than 256 Hz.
    movements = sorted(set(dataset.event_id) - {"rest"})
    return Recipe(
        code,
        tuple(str(subject) for subject in dataset.subject_list),
        tuple(movements if len(movements) > 1 else sorted(dataset.event_id)),
        getattr(dataset.metadata.documentation, "license", None) or "see the data set's own page",
        resample=256 if dataset.metadata.acquisition.sampling_rate > 256 else None,
    )
