"""Plotly figures of what happened inside a reply, for the page and for the `plot` command."""
