"""Set-up for the lesson that calls braindecode and MOABB directly."""

import warnings
from types import ModuleType

# MNE 1.13 deprecates two montage names that braindecode (on import) and MOABB (in FakeDataset)
# still use. MNE attributes the warning to its own module, so only the message can select it.
MONTAGE_WARNING = r"Montage name 'standard_10(20|05)' is deprecated"


def import_braindecode() -> ModuleType:
    """Import braindecode, and ignore the montage-name warnings that it and MOABB cause.

    The warning filter lasts for the rest of the process, so that it covers later calls to MOABB.
    Otherwise the warnings would put installation paths into the lesson's outputs.

    Returns
    -------
    module
        The `braindecode` package.

    Raises
    ------
    ImportError
        If the import fails. The message gives the commands that repair the installation.
    """
    warnings.filterwarnings("ignore", MONTAGE_WARNING, FutureWarning)
    try:
        import braindecode
    except (ImportError, OSError) as error:  # a torchaudio built for another torch raises OSError
        raise ImportError(
            "braindecode cannot be imported. Usually torch and torchaudio come from different "
            "builds. Reinstall them together: `pip install --force-reinstall torch torchaudio`, or "
            "`conda install -c conda-forge pytorch-cpu torchaudio`. The rest of spdlab works "
            "without it."
        ) from error
    return braindecode
