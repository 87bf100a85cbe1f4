"""An OpenAI-compatible HTTP API, in which each style is a model."""

import json
import secrets
import time
import uuid
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, StreamingResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from kasdg.chatbot import Chatbot
from kasdg.config import Decoding
from kasdg.errors import KasdgError
from kasdg.reply import Reply

MAX_BODY_BYTES = 512 * 1024
_LOCAL_NAMES = ("localhost", "127.0.0.1", "::1")


class TextPart(BaseModel):
    type: Literal["text"]
    text: str


class Message(BaseModel):
    role: Literal["system", "developer", "user", "assistant"]
    content: str | list[TextPart]

    @property
    def text(self) -> str:
        return self.content if isinstance(self.content, str) else "\n".join(part.text for part in self.content)


class Completion(BaseModel):
    model: str
    messages: list[Message]
    stream: bool | None = None
    stream_options: dict[str, bool] | None = None
    seed: int | None = None
    max_tokens: int | None = Field(None, ge=1)
    max_completion_tokens: int | None = Field(None, ge=1)
    stop: str | list[str] | None = None
    temperature: float | None = None
    top_p: float | None = None
    n: Literal[1] | None = None
    strength: float | None = None

    def turns(self) -> list[str]:
        """The style comes from the bank, so system messages go. A speaker's messages in a row are one turn."""
        spoken = [message for message in self.messages if message.role in ("user", "assistant")]
        if not spoken or spoken[-1].role != "user":
            raise KasdgError("The messages must end with one from the user.")
        turns: list[str] = []
        for before, message in zip([None, *spoken], spoken, strict=False):
            if before and before.role == message.role:
                turns[-1] += "\n" + message.text
            else:
                turns.append(message.text)
        return turns


@dataclass(frozen=True)
class Answer:
    pieces: list[str]  # one for each token
    finish_reason: str
    prompt_tokens: int

    @classmethod
    def of(cls, reply: Reply, asked: Completion) -> "Answer":
        assert reply.evidence is not None
        spans = reply.evidence.reply_spans
        kept = spans[: asked.max_completion_tokens or asked.max_tokens]
        end = kept[-1][1] if len(kept) < len(spans) else len(reply.text)
        stops = [asked.stop] if isinstance(asked.stop, str) else asked.stop or []
        found = [reply.text.index(stop) for stop in stops if stop and stop in reply.text[:end]]
        text = reply.text[: min(found, default=end)]
        starts = [start for start, _ in kept if start < len(text)]
        pieces = [text[start:stop] for start, stop in zip(starts, [*starts[1:], None], strict=False)]
        return cls(pieces, "length" if len(kept) < len(spans) and not found else "stop", reply.evidence.prompt_tokens)

    @property
    def usage(self) -> dict[str, int]:
        counts = {"prompt_tokens": self.prompt_tokens, "completion_tokens": len(self.pieces)}
        return counts | {"total_tokens": sum(counts.values())}


def create_api(chatbot: Chatbot, key: str | None = None, host: str = "127.0.0.1") -> FastAPI:
    api = FastAPI(title="kasdg", docs_url=None, redoc_url=None)  # those pages load scripts from elsewhere

    @api.middleware("http")
    async def admit(request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
        if key and not secrets.compare_digest(
            request.headers.get("authorization", "").encode(), f"Bearer {key}".encode()
        ):
            return _error(401, "The API key is missing or wrong.")
        if not key and request.url.hostname not in (*_LOCAL_NAMES, host):  # a web page can point its own name here
            return _error(403, "With no API key set, only requests to localhost are served.")
        if request.method == "POST" and "content-length" not in request.headers:
            return _error(411, "The request needs a Content-Length.")
        if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return _error(413, f"The request is over the limit of {MAX_BODY_BYTES:,} bytes.")
        return await proceed(request)

    @api.exception_handler(KasdgError)
    def refused(request: Request, error: KasdgError) -> Response:
        return _error(400, str(error))

    @api.exception_handler(HTTPException)
    def failed(request: Request, error: HTTPException) -> Response:
        return _error(error.status_code, error.detail)

    @api.exception_handler(RequestValidationError)
    def malformed(request: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        return _error(400, f"{'.'.join(map(str, first['loc']))}: {first['msg']}")

    @api.get("/v1/models")
    def models() -> dict[str, Any]:
        return {"object": "list", "data": [model(style) for style in chatbot.styles]}

    @api.get("/v1/models/{style}")
    def model(style: str) -> dict[str, Any]:
        if style not in chatbot.styles:
            raise HTTPException(404, f"There is no style named {style[:80]!r}. /v1/models lists them.")
        return {"id": style, "object": "model", "created": 0, "owned_by": "kasdg"}

    @api.post("/v1/chat/completions")
    def complete(asked: Completion) -> Response:
        model(asked.model)
        *history, message = asked.turns()
        decoding = Decoding(**asked.model_dump(include={"temperature", "top_p", "strength"}, exclude_none=True))
        answer = Answer.of(chatbot.reply(message, asked.model, history, asked.seed, decoding), asked)
        head = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": int(time.time()), "model": asked.model}
        if asked.stream:
            with_usage = (asked.stream_options or {}).get("include_usage", False)
            return StreamingResponse(_events(head, answer, with_usage), media_type="text/event-stream")
        said = {"role": "assistant", "content": "".join(answer.pieces)}
        choice = {"index": 0, "message": said, "finish_reason": answer.finish_reason}
        return JSONResponse(head | {"object": "chat.completion", "choices": [choice], "usage": answer.usage})

    return api


def _events(head: dict[str, Any], answer: Answer, with_usage: bool) -> Iterator[str]:
    deltas = [{"role": "assistant", "content": ""}, *({"content": piece} for piece in answer.pieces if piece), {}]
    chunks: list[dict[str, Any]] = [
        {"choices": [{"index": 0, "delta": delta, "finish_reason": None if delta else answer.finish_reason}]}
        for delta in deltas
    ]
    if with_usage:
        chunks.append({"choices": [], "usage": answer.usage})
    for chunk in chunks:
        yield f"data: {json.dumps(head | {'object': 'chat.completion.chunk'} | chunk)}\n\n"
    yield "data: [DONE]\n\n"


def _error(status: int, message: str) -> Response:
    return JSONResponse(
        {"error": {"message": message, "type": "invalid_request_error", "param": None, "code": None}}, status
    )
