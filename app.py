"""The dashboard: `streamlit run app.py`."""

import streamlit as st

from spdlab.dashboard.routes import ROUTES
from spdlab.dashboard.server import run_script

app = st.App(run_script, routes=ROUTES)
