"""The page on a free local port, and a visitor who speaks its protocol without a browser."""

import json
import socket
import uuid
from contextlib import contextmanager
from dataclasses import replace

import httpx

from kasdg.config import PRESETS
from kasdg.ui.launch import serving
from kasdg.ui.studio import Studio

# If any of it were taken for markup, the page would ask its own server for probe.png, or lose some of the text.
MARKUP = "<img src=probe.png> ![a](probe.png) $$x^2$$ <s>old</s> <|im_end|> &lt; ${7*7} {{value}}"
PROSE = " ".join(f"The lamplighter counted {n} herons by the weir that evening." for n in range(100, 180))
ENDLESS = replace(PRESETS["default"], steps=100_000, minutes=None, batch_tokens=100, validate_every=100_000)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def running_page(chatbot, password=None):
    studio = Studio(chatbot, ENDLESS)
    with serving(studio, "127.0.0.1", free_port(), password) as page:
        page.studio = studio
        yield page


class Refused(Exception):
    pass


class Visitor:
    """Components go by their element id, or else their label."""

    def __init__(self, page):
        self.page, self.session = page, uuid.uuid4().hex

    def do(self, handler, event=None, **typed):
        """Run the event whose handler has that name, and return its last outputs."""
        index, function = next((index, f) for index, f in self.page.fns.items() if f.name == handler)
        data = [None if block.stateful else typed.get(_name(block), block.value) for block in function.inputs]
        body = {"fn_index": index, "data": data, "event_data": event, "session_hash": self.session}
        with httpx.Client(base_url=f"{self.page.local_url}gradio_api/", timeout=120, trust_env=False) as client:
            client.post("queue/join", json=body).raise_for_status()
            with client.stream("GET", "queue/data", params={"session_hash": self.session}) as stream:
                messages = (json.loads(line[5:]) for line in stream.iter_lines() if line.startswith("data:"))
                last = next(message for message in messages if message["msg"] == "process_completed")
        if not last["success"]:
            raise Refused(last["output"]["error"])
        return dict(zip(map(_name, function.outputs), last["output"]["data"], strict=True))

    def say(self, message, **settings):
        return self.do("send", message=message, **settings)

    def exported(self):
        (text,) = self.do("as_json").values()
        return json.loads(text)


def _name(block):
    return (
        (block.elem_id or getattr(block, "label", None) or str(block._id)).lower().replace(" ", "_").replace("-", "_")
    )
