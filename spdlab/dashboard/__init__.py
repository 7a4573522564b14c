"""The Streamlit dashboard: thin pages over `spdlab.study` and `spdlab.plots`."""
