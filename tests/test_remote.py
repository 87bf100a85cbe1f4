"""`prompt` and `icl` on an OpenAI-compatible server."""

import json
import time
import traceback

import pytest

from kasdg import KasdgError
from tests.loopback import scripted_server

KEY = "a-made-up-key"


def completion(text):
    return 200, json.dumps({"choices": [{"index": 0, "message": {"role": "assistant", "content": text}}]}).encode()


@pytest.fixture
def ask(chatbot, monkeypatch):
    def ask(respond, system="prompt"):
        with scripted_server(respond) as url:
            for name, value in {"KASDG_LLM_URL": url, "KASDG_LLM_MODEL": "big", "OPENAI_API_KEY": KEY}.items():
                monkeypatch.setenv(name, value)
            return chatbot.reply("Any news?", "holmes", ["Hi.", "Good day."], system=system)

    return ask


def test_the_server_gets_the_examples_the_turns_and_the_key(ask):
    seen = []
    reply = ask(lambda request, body: seen.append((request, json.loads(body))) or completion("None,\nsir."), "icl-5")
    ((request, body),) = seen
    assert reply.text == "None, sir." and request.headers["authorization"] == f"Bearer {KEY}" and body["model"] == "big"
    assert [message["role"] for message in body["messages"]] == ["system", "user", "assistant", "user"]
    assert len(reply.retrieved) == 5 and all(s.text in body["messages"][0]["content"] for s in reply.retrieved)


def test_a_passing_429_is_waited_out(ask):
    answers = iter([(429, b"{}"), completion("At last.")])
    assert ask(lambda *_: next(answers)).text == "At last."


@pytest.mark.parametrize(
    ("respond", "cause"),
    [
        (lambda *_: time.sleep(0.6) or completion("Too late."), "did not answer in 0.3 seconds"),
        (lambda *_: (429, b"{}"), "429: too many requests"),
        (lambda *_: (401, json.dumps({"error": {"message": f"Bad key {KEY}"}}).encode()), "check OPENAI_API_KEY"),
        (lambda *_: completion(" "), "empty reply"),
        (lambda *_: (200, b"{}"), "empty reply"),
    ],
)
def test_failures_name_their_cause_and_never_the_key(ask, respond, cause, monkeypatch):
    monkeypatch.setattr("kasdg.baselines.remote.TIMEOUT_SECONDS", 0.3)
    monkeypatch.setattr("kasdg.baselines.remote.RETRIES", 0)
    with pytest.raises(KasdgError, match=cause) as raised:
        ask(respond)
    assert KEY not in "".join(traceback.format_exception(raised.value))
