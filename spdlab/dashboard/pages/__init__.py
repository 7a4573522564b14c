"""The dashboard's pages, which `navigation` registers.

Streamlit's automatic discovery of `pages/` does not apply, because the app's entry point is a
function and not a script.
"""
