"""Serving the page. Whatever Gradio would take from the environment, or send elsewhere, is set here."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import gradio as gr

from kasdg.corpus.files import MAX_BYTES
from kasdg.errors import KasdgError
from kasdg.ui.page import build_page
from kasdg.ui.studio import DEFAULT_STYLE, Studio


@contextmanager
def serving(studio: Studio, host: str, port: int, password: str | None = None) -> Iterator[gr.Blocks]:
    """The page is at `local_url` until the block ends. Any training is then stopped and saved."""

    def admits(user: str, attempt: str) -> bool:
        return secrets.compare_digest(attempt.encode(errors="replace"), str(password).encode(errors="replace"))

    page = build_page(studio)
    try:
        studio.anticipate(DEFAULT_STYLE)
        try:
            page.launch(
                server_name=f"[{host}]" if ":" in host else host or "0.0.0.0",
                server_port=port,
                auth=admits if password else None,
                auth_message="Any user name will do.",
                share=False,
                enable_monitoring=False,
                run_history=False,
                ssr_mode=False,
                mcp_server=False,
                pwa=False,
                inline=False,
                footer_links=[],
                max_file_size=MAX_BYTES,
                state_session_capacity=500,
                theme=_theme(),
                css_paths=Path(__file__).with_name("page.css"),
                favicon_path=Path(__file__).with_name("icon.svg"),
                quiet=True,
                prevent_thread_lock=True,
            )
        except OSError as error:  # the port was taken while the models loaded
            raise KasdgError(f"Cannot listen on {host}:{port}. Choose another --port or --host.") from error
        yield page
    finally:
        page.close(verbose=False)
        studio.close()


def _theme() -> gr.themes.Base:
    """Gradio serves this font itself. Its file for weight 600 lacks most letters."""
    fonts = (gr.themes.LocalFont("IBM Plex Sans", weights=(400, 700)), "system-ui", "sans-serif")
    return gr.themes.Base(primary_hue="indigo", secondary_hue="indigo", neutral_hue="stone", font=fonts).set(
        body_background_fill="#f8f7f4",
        body_background_fill_dark="#141210",
        body_text_color_subdued="*neutral_500",
        block_background_fill="white",
        block_background_fill_dark="*neutral_900",
        block_radius="12px",
        block_info_text_color="*neutral_500",
        input_background_fill="*neutral_50",
        input_background_fill_dark="*neutral_800",
        input_border_width="1px",
        input_radius="8px",
        button_large_radius="8px",
        button_medium_radius="8px",
        button_large_text_size="*text_md",
        button_primary_background_fill="*primary_600",
        button_secondary_background_fill="*neutral_100",
        button_secondary_background_fill_dark="*neutral_700",
    )
