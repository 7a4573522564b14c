"""Record the files that a third-party loader opens, and stop it before it uses the network.

MOABB has no offline mode, and no list of a subject's files that holds for every data set.
Python's audit events provide both. Only the thread that has entered an `OfflineGuard` is affected.
"""

import os
import sys
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path


class NetworkBlocked(BaseException):
    """Stops a loader. It is not an `Exception`, so that no retry loop catches it."""


@dataclass
class OfflineGuard:
    """Active while it is the value of `active_guard`."""

    allow_network: bool
    directories: tuple[str, ...]  # creating a subdirectory of these is the start of a download
    allow_mkdir: bool = False
    used_network: bool = False
    opened_paths: dict[str, None] = field(default_factory=dict)  # an ordered set

    def __post_init__(self) -> None:
        install_audit_hook()

    def get_opened_files(self) -> list[Path]:
        paths = (Path(path).absolute() for path in self.opened_paths)
        return [path for path in paths if str(path).startswith(self.directories) and path.is_file()]


active_guard: ContextVar[OfflineGuard | None] = ContextVar("active_guard", default=None)


def _handle_audit_event(event: str, arguments: tuple) -> None:
    if event not in ("open", "os.mkdir", "socket.getaddrinfo") or not (guard := active_guard.get()):
        return
    if event == "open" and not isinstance(arguments[0], int):
        guard.opened_paths[os.fsdecode(arguments[0])] = None
    elif event == "socket.getaddrinfo":
        if not guard.allow_network:
            raise NetworkBlocked
        guard.used_network = True
    elif event == "os.mkdir" and not (guard.allow_network or guard.allow_mkdir):
        path = os.fsdecode(arguments[0])
        if path.startswith(guard.directories) and not Path(path).exists():
            raise NetworkBlocked


@cache
def install_audit_hook() -> None:
    sys.addaudithook(_handle_audit_event)
