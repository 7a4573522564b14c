"""Model and estimator files: a NumPy archive of plain arrays with a JSON header, never a pickle."""

import json
from collections.abc import Mapping
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from spdlab.adaptation import Model, Readout
from spdlab.data.channels import ChannelStats
from spdlab.data.io.npz import read_arrays, write_arrays
from spdlab.data.matching import InputSpec
from spdlab.tangent import TangentModel
from spdlab.tsmnet.model import TSMNet

# Format 3 is format 2 with a calibrated head in the notes. Only such a file is marked 3, so that
# a release that would ignore the head rejects it.
FORMAT_VERSION = 3

type Schema = dict[str, str]


def _define_schema(keys: str, renamed: Mapping[str, str] = {}) -> Schema:
    return {key: renamed.get(key, key) for key in keys.split()}


# Each schema maps stored keys to attribute names. The keys are in users' files and never change:
# after renaming an attribute, add it to the schema's second argument.
METADATA_SCHEMA = _define_schema("classes channels sfreq")
TANGENT_SCHEMA = _define_schema("takes_covariances")
READOUT_SCHEMA = _define_schema(
    "weight bias spread recording_means radius class_means logit_scatter"
)
SIZES_SCHEMA = _define_schema("n_chans n_outputs n_domains latent_size")
WEIGHTS_SCHEMA = _define_schema(
    "temporal.weight spatial.weight spatial.gains bimap.weight head.weight head.bias class_means "
    "logit_scatter batchnorm.log_scale batchnorm.mean batchnorm.variance batchnorm.updates",
    {"batchnorm.updates": "batchnorm.update_count"},
)
HEAD_SCHEMA = _define_schema("weight bias")
ESTIMATOR_SCHEMA = {"classes": "classes_", "columns": "class_indices_"}
INPUT_SCHEMA = _define_schema(
    "channels sfreq covariances recorded",
    {"covariances": "takes_covariances", "recorded": "recorded_channels"},
)
CHANNEL_STATS_FIELDS = ("amplitudes", "correlations", "amplitude_range")  # the list under "usual"


def _export_fields(source: object, schema: Schema) -> dict[str, Any]:
    """Return an object's attributes under their stored keys."""
    return {key: attrgetter(name)(source) for key, name in schema.items()}


def _import_fields(stored: Mapping[str, Any], schema: Schema) -> dict[str, Any]:
    """Return stored values under their attribute names, with JSON lists as tuples."""
    values = {name: stored[key] for key, name in schema.items()}
    return {name: tuple(v) if isinstance(v, list) else v for name, v in values.items()}


def save_model(model: Model, path: str | Path, **notes: object) -> None:
    """Write a model atomically, in format version 2.

    Parameters
    ----------
    model : TSMNet or TangentModel
    path : str or Path
    **notes
        JSON values or arrays to store in the header.
    """
    version = FORMAT_VERSION if "head" in notes else 2
    header: dict[str, Any] = {"version": version, "model": model.name, "notes": notes}
    header |= _export_fields(model, METADATA_SCHEMA)
    if isinstance(model, TangentModel):
        header |= _export_fields(model, TANGENT_SCHEMA)
        state = {"gains": model.gains} | _export_fields(model.readout, READOUT_SCHEMA)
    else:
        assert isinstance(model, TSMNet)
        header |= {"history": model.history, "sizes": _export_fields(model, SIZES_SCHEMA)}
        state = _export_fields(model, WEIGHTS_SCHEMA)
    arrays = {k: v.numpy(force=True) if isinstance(v, Tensor) else v for k, v in state.items()}
    write_arrays(path, arrays | {"spdlab_model": json.dumps(header, default=lambda a: a.tolist())})


def load_model(path: str | Path) -> TSMNet | TangentModel:
    """Read a model that `save_model` wrote, in any released format.

    Parameters
    ----------
    path : str or Path

    Returns
    -------
    TSMNet or TangentModel
        A TSMNet is on the CPU and in evaluation mode.
    """
    return _load_model_and_notes(path)[0]


def save_estimator(estimator: Any, path: str | Path) -> None:
    """Write a fitted `AdaptingClassifier` as its model, with the rest of its state in the notes."""
    spec, parameters = estimator.input_spec_, estimator.get_params()
    stats = attrgetter(*CHANNEL_STATS_FIELDS)(spec.stats)
    readout = estimator.calibrated_readout_
    save_model(
        estimator.model_,
        path,
        estimator=type(estimator).__name__,
        settings={k: v if np.isscalar(v) else None for k, v in parameters.items()},  # no objects
        intake=_export_fields(spec, INPUT_SCHEMA) | {"usual": stats},
        calibration=estimator.calibration_,
        had_domains=False,  # a key of format 2 that is no longer read
        **_export_fields(estimator, ESTIMATOR_SCHEMA),
        **({"head": _export_fields(readout, HEAD_SCHEMA)} if readout else {}),
    )


def load_estimator[T](cls: type[T], path: str | Path) -> T:
    model, notes = _load_model_and_notes(path)
    if notes.get("estimator") != cls.__name__:
        raise ValueError(f"{path} was not written by {cls.__name__}.save. Try load_model.")
    arrays = map(np.array, notes["intake"]["usual"])
    stats = ChannelStats(**dict(zip(CHANNEL_STATS_FIELDS, arrays, strict=True)))
    state: dict[str, Any] = {name: np.array(notes[key]) for key, name in ESTIMATOR_SCHEMA.items()}
    state["input_spec_"] = InputSpec(stats=stats, **_import_fields(notes["intake"], INPUT_SCHEMA))
    if calibration := notes["calibration"]:  # channel gains, and W
        calibration = np.array(calibration[0]), torch.tensor(calibration[1], dtype=torch.float64)
    head = _import_fields(notes["head"], HEAD_SCHEMA) if "head" in notes else {}
    head = {name: torch.tensor(value, dtype=torch.float64) for name, value in head.items()}
    state["calibrated_readout_"] = replace(model.readout, **head) if head else None
    estimator = cls(**notes["settings"])
    vars(estimator).update(state, model_=model, calibration_=calibration)
    vars(estimator).update(calibrated_adaptation_=notes["settings"]["adaptation"])
    return estimator


def _load_model_and_notes(path: str | Path) -> tuple[TSMNet | TangentModel, dict[str, Any]]:
    arrays = read_arrays(path)
    try:
        header = json.loads(arrays.pop("spdlab_model").item())
        if header["version"] > FORMAT_VERSION:
            raise ValueError(f"{path} has model format {header['version']}. Upgrade spdlab.")
        state = {key: torch.from_numpy(array) for key, array in arrays.items()}
        if header["version"] == 1:
            return _migrate_format_1(header, state), {}
        build = _build_tangent_model if header["model"] == "tangent" else _build_tsmnet
        return build(header, state), header["notes"]
    except (KeyError, TypeError, RuntimeError) as error:
        raise ValueError(f"{path} is not a complete spdlab model: {error!r}.") from error


def _build_tangent_model(header: dict[str, Any], state: dict[str, Any]) -> TangentModel:
    scalars = {key: value.item() for key, value in state.items() if value.ndim == 0}
    readout = Readout(**_import_fields(state | scalars, READOUT_SCHEMA))
    fields = _import_fields(header, METADATA_SCHEMA | TANGENT_SCHEMA)
    return TangentModel(state["gains"], readout, **fields)


def _build_tsmnet(header: dict[str, Any], state: dict[str, Tensor]) -> TSMNet:
    model = TSMNet(**_import_fields(header["sizes"], SIZES_SCHEMA), generator=torch.Generator())
    model.load_state_dict(_import_fields(state, WEIGHTS_SCHEMA), assign=True)  # keeps the dtype
    vars(model).update(_import_fields(header, METADATA_SCHEMA), history=header["history"])
    return model.eval()


def _migrate_format_1(header: dict[str, Any], state: dict[str, Tensor]) -> TSMNet:
    """Format 1 has no channel gains, and only the mean logits of each class as statistics."""
    logits, weight = state["class_logits"], state["head.weight"]
    state["spatial.gains"] = weight.new_ones(header["sizes"]["n_chans"])
    logits = logits - logits.mean(0)
    logits = logits - logits.mean(1, keepdim=True)
    # For the log odds of Gaussian classes, the covariance equals the matrix of class means.
    state |= {"logit_scatter": (logits + logits.T) / 2, "class_means": torch.zeros_like(weight)}
    model = _build_tsmnet(header, state)
    normals = model.readout.normals
    model.class_means = logits @ torch.linalg.pinv(normals - normals.mean(0), rtol=1e-4).T
    return model
