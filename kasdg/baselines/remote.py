"""An instruct model on an OpenAI-compatible server. Nothing is sent unless the user names one."""

import os
from typing import Any

from kasdg.errors import KasdgError
from kasdg.reply import Request

TIMEOUT_SECONDS = 30.0
RETRIES = 2


def is_named() -> bool:
    return bool(os.environ.get("KASDG_LLM_URL"))


def complete(instruction: str, request: Request) -> str:
    """A server's own words about a failure are never shown, as they may quote the key."""
    import openai

    if not (model := os.environ.get("KASDG_LLM_MODEL")):
        raise KasdgError("KASDG_LLM_URL is set, so KASDG_LLM_MODEL must name a model on that server.")
    roles = ["user" if back % 2 else "assistant" for back in range(len(request.turns), 0, -1)]
    messages: Any = [
        {"role": r, "content": t} for r, t in zip(["system", *roles], [instruction, *request.turns], strict=True)
    ]
    key, url = os.environ.get("OPENAI_API_KEY") or "none", os.environ["KASDG_LLM_URL"]
    try:
        with openai.OpenAI(api_key=key, base_url=url, timeout=TIMEOUT_SECONDS, max_retries=RETRIES) as client:
            completion = client.chat.completions.create(
                model=model, messages=messages, temperature=request.decoding.temperature, seed=request.seed % 2**31
            )
    except openai.APITimeoutError:
        raise KasdgError(f"The server in KASDG_LLM_URL did not answer in {TIMEOUT_SECONDS:g} seconds.") from None
    except openai.APIStatusError as error:
        cause = {401: "check OPENAI_API_KEY", 404: "check the URL and KASDG_LLM_MODEL", 429: "too many requests"}
        hint = cause.get(error.status_code, "see its log")
        raise KasdgError(f"The server in KASDG_LLM_URL refused with status {error.status_code}: {hint}.") from None
    except openai.APIError:
        raise KasdgError("Cannot reach the server in KASDG_LLM_URL.") from None
    choices = getattr(completion, "choices", None)
    if not choices or not (text := " ".join((choices[0].message.content or "").split())):
        raise KasdgError("The server in KASDG_LLM_URL gave an empty reply.")
    return text
