import tomllib
from pathlib import Path

import pytest
import streamlit as st

from spdlab.dashboard import server

CONFIG_PATH = Path(__file__).parents[2] / ".streamlit/config.toml"


def flatten_table(table, prefix=""):
    for key, value in table.items():
        if isinstance(value, dict):
            yield from flatten_table(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def test_run_server_passes_the_config_file_to_streamlit(monkeypatch):
    actual = {}
    monkeypatch.setattr(server, "_train_default_model", lambda: None)
    monkeypatch.setattr(st.App, "run", lambda _, config: actual.update(config))
    server.run_server()
    assert actual == dict(flatten_table(tomllib.loads(CONFIG_PATH.read_text())))
    assert actual["server.address"] == "127.0.0.1" and actual["browser.gatherUsageStats"] is False


def test_port_out_of_range_raises():
    with pytest.raises(ValueError, match="port .* 70000"):
        server.run_server(port=70000)
