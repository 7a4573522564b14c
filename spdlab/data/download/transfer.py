"""File transfers with certificate checks, checksums and retries."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from importlib.resources import files
from pathlib import Path, PurePosixPath

RETRY_DELAYS = (1, 2)  # seconds


class DownloadRequiredError(ValueError):
    """Files are missing, and downloading is not allowed."""


class CorruptFileError(ValueError):
    """A file on disk is not the published one."""

    def __init__(self, file: Path, dataset: str) -> None:
        super().__init__(file, dataset)
        self.file, self.dataset = file, dataset

    def __str__(self) -> str:
        return f"{self.file} is corrupt. `spdlab download {self.dataset}` replaces it."


@dataclass(frozen=True)
class DownloadInfo:
    """What users are told before they agree to a download."""

    title: str
    megabytes: float | None  # per subject
    licence: str

    def format_notice(self, count: int) -> str:
        size = f"about {count * self.megabytes:,.0f} MB" if self.megabytes else "unknown size"
        notice = f"{self.title}: a download of {size} for {count} subject(s)."
        return f"{notice} Licence: {self.licence}."


def get_data_directory() -> Path:
    """Return the directory in which MNE and MOABB store data sets."""
    import mne

    return Path(mne.get_config("MNE_DATA", str(Path.home() / "mne_data"))).expanduser()


def is_intact(file: Path, name: str, checksum: str | None = None) -> bool:
    """Compare the file with its checksum or, if none is known, check that it is not HTML."""
    import pooch

    if checksum := checksum or get_checksum(name):
        return pooch.file_hash(file) == checksum
    with file.open("rb") as stream:
        is_html = stream.read(200).lstrip().lower().startswith((b"<!doctype html", b"<html"))
    return not is_html or name.endswith((".html", ".htm"))


def get_checksum(name: str) -> str | None:
    return _read_physionet_checksums().get(name)


@cache
def _read_physionet_checksums() -> dict[str, str]:
    lines = (files("mne") / "data" / "eegbci_checksums.txt").read_text().splitlines()
    return {PurePosixPath(name).name: checksum for name, checksum in map(str.split, lines)}


class VerifyingDownloader:
    """A pooch downloader that verifies the certificate and the content.

    Its signature is that of `pooch.downloaders.choose_downloader`, which it replaces in MOABB.
    """

    def __init__(self, url: str, progressbar: bool = False, checksum: str | None = None) -> None:
        import pooch.downloaders

        self.downloader, self.checksum = pooch.downloaders.choose_downloader(url), checksum
        self.kwargs = getattr(self.downloader, "kwargs", {})  # MOABB sets its user agent here

    def __call__(self, url: str, output: str, owner: object) -> None:
        self.downloader(url, output, owner)
        if not is_intact(Path(output), PurePosixPath(url).name, self.checksum):
            raise OSError("the response is not the published file, and may be a sign-in page")


def retry_transfer[T](transfer: Callable[[], T], name: str) -> T:
    """Call `transfer` again after a network error, then raise a ValueError with the cause."""
    for delay in (*RETRY_DELAYS, 0):
        try:
            return transfer()
        except OSError as error:
            reason = _describe_transfer_error(error)
            time.sleep(delay)
    raise ValueError(f"Could not download {name}: {reason}.")


def _describe_transfer_error(error: OSError) -> str:
    from requests import exceptions

    if isinstance(error, exceptions.HTTPError) and error.response is not None:
        return f"the server answered {error.response.status_code} {error.response.reason}"
    if isinstance(error, exceptions.SSLError):
        return "the server's certificate could not be verified"
    if isinstance(error, exceptions.ChunkedEncodingError):
        return "the transfer was interrupted"
    if isinstance(error, exceptions.RequestException):
        return "the connection failed. Check the network"
    return str(error)


def fetch_file(
    dataset: str, url: str, file: Path, checksum: str, download: bool, repair: bool
) -> None:
    """Ensure that `file` has the checksum. Only `repair` allows replacing an existing file."""
    import pooch

    if file.exists() and is_intact(file, file.name, checksum):
        return
    if file.exists() and not repair:
        raise CorruptFileError(file, dataset)
    if not download:
        raise DownloadRequiredError(f"{dataset} is not on disk: {file} is missing.")
    downloader = VerifyingDownloader(url, checksum=checksum)
    retrieve = partial(pooch.retrieve, url, checksum, file.name, file.parent, downloader=downloader)
    retry_transfer(retrieve, url)
