"""The page. Its plots, and the work behind its tabs, can be imported without gradio."""
