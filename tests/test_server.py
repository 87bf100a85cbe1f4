"""The API, on a loopback port, through the real openai client."""

import socket
import threading
from contextlib import contextmanager

import httpx
import openai
import pytest
import uvicorn

from kasdg.server import create_api

HELLO = [{"role": "user", "content": "Hello there."}]


@contextmanager
def serving(chatbot, key=None):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(create_api(chatbot, key), log_level="error"))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="module")
def client(chatbot):
    with serving(chatbot) as url:
        yield openai.OpenAI(base_url=url, api_key="unused", max_retries=0)


def complete(client, **options):
    return client.chat.completions.create(**{"model": "holmes", "messages": HELLO, "seed": 1} | options)


def test_styles_are_models(client):
    assert {"formal", "informal", "arxiv", "holmes"} <= {model.id for model in client.models.list()}


def test_a_conversation_gets_the_chatbots_own_reply(client, chatbot):
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Hi."},
        {"role": "assistant", "content": "Good day."},
        {"role": "user", "content": "Well."},
        {"role": "user", "content": [{"type": "text", "text": "Any news?"}]},
    ]
    answer = complete(client, messages=messages)
    assert (
        answer.choices[0].message.content == chatbot.reply("Well.\nAny news?", "holmes", ["Hi.", "Good day."], 1).text
    )
    assert answer.usage.total_tokens == answer.usage.prompt_tokens + answer.usage.completion_tokens


def test_a_stream_adds_up_to_the_same_reply(client):
    whole = complete(client)
    *chunks, last = complete(client, stream=True, stream_options={"include_usage": True})
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == whole.choices[0].message.content
    assert (chunks[-1].choices[0].finish_reason, last.usage) == ("stop", whole.usage)


def test_max_tokens_and_stop_cut_the_reply(client):
    text, short = complete(client).choices[0].message.content, complete(client, max_tokens=3)
    assert (short.usage.completion_tokens, short.choices[0].finish_reason) == (3, "length")
    assert text.startswith(short.choices[0].message.content)
    assert complete(client, stop=["never said", text[9:14]]).choices[0].message.content == text.partition(text[9:14])[0]


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ({"model": "gpt-4"}, 404, "no style named"),
        ({"messages": []}, 400, "end with one from the user"),
        ({"messages": [{"role": "user", "content": " "}]}, 400, "empty"),
        ({"messages": [{"role": "user", "content": "a" * 3000}]}, 400, "limit is 2,000"),
        ({"messages": [{"role": "user", "content": "a" * 2**20}]}, 413, "over the limit"),
        ({"temperature": 9}, 400, "temperature must be"),
        ({"n": 2}, 400, "body.n"),
    ],
)
def test_errors_reach_the_client_with_their_cause(client, options, status, cause):
    with pytest.raises(openai.APIStatusError, match=cause) as raised:
        complete(client, **options)
    assert raised.value.status_code == status


def test_without_a_key_only_local_names_are_served(client):
    assert httpx.get(f"{client.base_url}models", headers={"host": "elsewhere.invalid"}).status_code == 403


def test_a_key_is_required_once_set(chatbot):
    with serving(chatbot, "sesame") as url:
        assert openai.OpenAI(base_url=url, api_key="sesame").models.retrieve("arxiv").id == "arxiv"
        with pytest.raises(openai.AuthenticationError):
            openai.OpenAI(base_url=url, api_key="wrong").models.list()
