"""For `streamlit run app.py`. The `workbench` command starts the same app."""

import streamlit as st

from workbench.ui.server.app import app_arguments

app = st.App(**app_arguments())
