"""The server's entry points. Modules that need torch are imported on first use."""

import socket
import tomllib
from threading import Thread

import pandas as pd
import streamlit as st

from spdlab.dashboard.routes import ROUTES
from spdlab.resources import find_resource_directory


def run_server(host: str = "127.0.0.1", port: int | None = None) -> None:
    """Serve until interrupted, with the configuration that `streamlit run app.py` reads."""
    tables = tomllib.loads((find_resource_directory(".streamlit") / "config.toml").read_text())
    config = pd.json_normalize(tables).to_dict("records")[0] | {"server.address": host}
    if port is not None:
        if not 0 < port < 2**16:
            raise ValueError(f"port must be from 1 to 65535, got {port}.")
        config["server.port"] = port
    if host in ("0.0.0.0", "::"):
        # Without a host name to print, Streamlit queries a web service for the external address.
        config["browser.serverAddress"] = socket.gethostname()
    Thread(target=_train_default_model, daemon=True).start()
    st.App(run_script, routes=ROUTES).run(config=config)


def run_script() -> None:
    """Render the app. Streamlit calls this on every rerun."""
    from spdlab.dashboard.navigation import render_app

    render_app()


def _train_default_model() -> None:
    """Prepare the first view's transfer while the server starts and the browser loads the page."""
    # Importing the same root module as `run_script` serialises the two threads on its lock.
    # Concurrent imports of spdlab's packages in different orders can deadlock.
    import spdlab.dashboard.navigation  # noqa: F401
    from spdlab.dashboard import store
    from spdlab.study import open_dataset

    subject = (dataset := open_dataset("simulated")).subjects[0]
    spec = store.TransferSpec(dataset, "", subject, dataset.sessions_of(subject)[-1])
    store.thread_pool.submit(store.get_transfer, spec).result()
