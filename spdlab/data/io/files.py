"""Read users' recordings from one or more .npz, Epochs or continuous files."""

from pathlib import Path
from statistics import mode

from spdlab.data.channels import normalise_channel_name
from spdlab.data.io.design import name_recordings, parse_design
from spdlab.data.io.epochs import convert_epochs
from spdlab.data.io.errors import MAX_BYTES, check_file_size, report_read_errors
from spdlab.data.io.headers import FifHeader, inspect_fif, is_epoched_eeglab
from spdlab.data.io.npz import read_npz
from spdlab.data.io.selection import select_array_channels
from spdlab.data.matching import join_parts, match_recordings
from spdlab.data.preprocessing import EpochingConfig, preprocess_trials
from spdlab.data.recordings import Recordings, copy_signals

RAW_SUFFIXES = (".edf", ".bdf", ".gdf", ".vhdr", ".set")
SUFFIXES = (".npz", ".fif", ".fif.gz", *RAW_SUFFIXES)
COMPANION_SUFFIXES = (".eeg", ".vmrk", ".fdt", ".tsv")  # read through the file that they belong to


class MismatchError(ValueError):
    """The files cannot be joined. `odd_files` are those that differ from the most common format."""

    def __init__(self, message: str, odd_files: list[Path] | None = None) -> None:
        super().__init__(message)
        self.odd_files = odd_files or []


def read_recordings(
    *paths: str | Path,
    limit: int = MAX_BYTES,
    config: EpochingConfig | None = None,
    design: str | Path | None = None,
) -> Recordings:
    """Read and concatenate the trials in one or more files.

    A subject or session that a file does not state comes from `design`, or from `sub-` and `ses-`
    in its name. Otherwise, several files of one subject are sessions, named after the files.

    Parameters
    ----------
    *paths : str or Path
    limit : int
        The maximum total size in bytes, uncompressed.
    config : EpochingConfig, optional
        The preprocessing options, as `spdlab.study.open_dataset` builds them.
    design : str or Path, optional
        Each file's subject and session, as in `spdlab.study.open_dataset`.

    Returns
    -------
    Recordings
    """
    files = [file for file in map(Path, paths) if file.suffix.lower() not in COMPANION_SUFFIXES]
    if not files:
        raise ValueError(f"Expected a .vhdr, .set or other recording, got only {paths}.")
    if len({file.resolve() for file in files}) < len(files):
        raise ValueError(f"The same file is given twice in {list(map(str, files))}.")
    for file in files:
        if not file.is_file():
            raise ValueError(f"The file {file} does not exist.")
    fif = {file: header for file in files if (header := inspect_fif(file, limit))}
    # MNE reads every part of a split file through the first.
    continuations = {part.resolve() for header in fif.values() for part in header.continuations}
    files = [file for file in files if file.resolve() not in continuations]
    parts, stated = list[Recordings](), parse_design(design, files)
    for file in files:
        remaining = limit - sum(part.X.nbytes for part in parts)
        try:
            parts.append(_read_file(file, fif.get(file), config or EpochingConfig(), remaining))
        except MemoryError as error:
            raise ValueError(f"There is not enough memory to read {file.name}. {error}") from error
        except ValueError as error:
            message = str(error) if file.name in str(error) else f"{file.name}: {error}"
            raise ValueError(message) from error
    odd_files, notes = _find_odd_files(parts, files)
    try:
        parts = match_recordings(parts)  # rebinding frees the unmatched signals before the join
    except ValueError as error:
        raise MismatchError(" ".join([*notes, str(error)]), odd_files) from error
    joined = join_parts(name_recordings(parts, files, stated))
    parts.clear()  # so that each file's signals are released once they are copied
    return copy_signals(joined).add_notes(*notes)


def is_continuous(file: Path, fif: FifHeader | None) -> bool:
    if (suffix := file.suffix.lower()) == ".set":
        return not is_epoched_eeglab(file)
    return fif.is_continuous if fif else suffix in RAW_SUFFIXES


def _find_odd_files(parts: list[Recordings], files: list[Path]) -> tuple[list[Path], list[str]]:
    """Return the files whose channels or trial length differ from the most common, with notes."""
    names = (frozenset(map(normalise_channel_name, part.channels or ())) for part in parts)
    keys = list(zip((part.X.shape[1:] for part in parts), names, strict=True))
    usual = keys.index(mode(keys))
    odd = [index for index, key in enumerate(keys) if key != keys[usual]]
    described = zip(files, keys, strict=True)
    texts = [f"{file.name} ({n} channels, {t} samples)" for file, ((n, t), _) in described]
    note = "{} differs in its channels or trial length from {}."
    return [files[i] for i in odd], [note.format(texts[i], texts[usual]) for i in odd]


def _read_file(file: Path, fif: FifHeader | None, config: EpochingConfig, limit: int) -> Recordings:
    name = file.name.lower()
    if not name.endswith(SUFFIXES):
        hint = " A .mat file has no fixed layout: use `from_arrays`." * name.endswith(".mat")
        raise ValueError(f"{file.name} must end with one of {', '.join(SUFFIXES)}.{hint}")
    if name.endswith(".npz"):
        recordings = select_array_channels(read_npz(file, limit), config.channels)
        return preprocess_trials(recordings, config)
    import mne  # slow to import

    from spdlab.data.io.continuous import read_continuous

    check_file_size(file.name, fif.size if fif else file.stat().st_size, limit)
    with mne.use_log_level("error"):
        if is_continuous(file, fif):
            return read_continuous(file, config, limit)
        # Without proj=False, MNE would apply inactive projectors.
        options = {"proj": False, "preload": False}
        with report_read_errors(file):
            epochs = mne.read_epochs(file, **options) if fif else mne.read_epochs_eeglab(file)
        return preprocess_trials(convert_epochs(epochs, file.name, config.channels), config)
