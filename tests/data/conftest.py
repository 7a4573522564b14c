import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlparse

import numpy as np
import pytest
import requests

from spdlab.data import myo
from spdlab.data.download import transfer
from tests.data.helpers import SIGN_IN_PAGE, write_session


@pytest.fixture
def server(tmp_path, monkeypatch, empty_cache):
    """Serves `files` by name, after the answers in `faults`, one for each request."""
    state = SimpleNamespace(files={}, faults=[], requests=[], verified=[])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests.append(self.path)
            fault = state.faults.pop(0) if state.faults else None
            body = next((b for name, b in state.files.items() if self.path.endswith(name)), None)
            if body is None or isinstance(fault, int):
                return self.send_error(fault or 404)
            body = SIGN_IN_PAGE if fault == "sign in" else body
            self.send_response(200)
            self.send_header("Content-Length", len(body))
            self.end_headers()
            return self.wfile.write(body[: len(body) // 2] if fault == "truncate" else body)

        def log_message(self, *_):
            pass

    def redirect_to_loopback(url, **options):
        state.verified.append(options.get("verify", True))
        return get(f"http://127.0.0.1:{http.server_port}{urlparse(url).path}", **options)

    get = requests.get
    monkeypatch.setattr(requests, "get", redirect_to_loopback)
    monkeypatch.setattr(transfer, "RETRY_DELAYS", (0, 0))
    monkeypatch.setenv("MNE_DATA", str(tmp_path / "mne"))
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=(0.02,), daemon=True).start()
        yield state
        http.shutdown()


@pytest.fixture(params=["myo", "bnci2015-001"])
def served_dataset(request, server, tmp_path, monkeypatch):
    """The name of a data set whose simulated files are on the server, and one of its subjects."""
    if request.param != "myo":
        files = [write_session(tmp_path / "served", 7, letter) for letter in "AB"]
        server.files = {file.name: file.read_bytes() for file in files}
        return request.param, "7"
    rng = np.random.default_rng(0)
    for name in [name for name in myo.CHECKSUMS if "/10101-" in name][:3]:
        labels = np.repeat([0, int(Path(name).stem)], 1000)
        rows = np.c_[rng.integers(-128, 128, (2000, 8)), labels]
        server.files[name] = "\n".join(",".join(map(str, row)) for row in rows).encode()
    sums = {name: hashlib.sha256(body).hexdigest() for name, body in server.files.items()}
    monkeypatch.setattr(myo, "CHECKSUMS", sums)
    return "myo", "10101"
