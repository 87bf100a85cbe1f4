"""The `chat` command."""

import sys
from contextlib import suppress

from kasdg.cli import options
from kasdg.config import Decoding
from kasdg.errors import KasdgError
from kasdg.progress import notify

_HELP = "/style NAME changes the style, /why shows the retrieved sentences, /clear starts again, /quit leaves."
_SHOWN = 5


def chat(
    style: options.Style = "holmes",
    checkpoint: options.Checkpoint = None,
    seed: options.Seed = None,
    strength: options.Strength = Decoding.strength,
) -> None:
    """Chat in the terminal."""
    from kasdg.styles.library import style_version

    decoding = Decoding(strength)
    style_version(style)
    with suppress(ImportError):  # Windows has line editing without it
        import readline  # noqa: F401

    from kasdg.chatbot import Chatbot
    from kasdg.reply import Reply

    chatbot = Chatbot.load(checkpoint)
    last: Reply | None = None
    notify(_HELP)
    while (line := _next_line()) != "/quit":
        command, _, argument = line.partition(" ")
        try:
            if command == "/style":
                style_version(argument.strip())
                style = argument.strip()
            elif command == "/clear":
                last = None
            elif command == "/why":
                for sentence in last.retrieved[:_SHOWN] if last else []:
                    print(f"  {sentence.score:.2f}  {sentence.text}  [{sentence.source}]")
            elif command.startswith("/"):
                notify(_HELP)
            elif line:
                history = [*last.request.turns, last.text] if last else []
                last = chatbot.reply(line, style, history, seed, decoding)
                print(f"{style}> {last.text}", flush=True)
        except KasdgError as error:
            notify(f"Error: {error}")


def _next_line() -> str:
    try:
        return input("you> " if sys.stdin.isatty() else "").strip()
    except (EOFError, KeyboardInterrupt):
        return "/quit"
