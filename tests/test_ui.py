"""The page's server side, through the protocol that its browser speaks."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from types import SimpleNamespace

import httpx
import pytest

from kasdg import Decoding, KasdgError
from kasdg.corpus.documents import sentences_from_text
from kasdg.reply import Reply
from kasdg.styles.library import add_style, load_style, user_style_names
from kasdg.systems import SYSTEMS, System
from kasdg.ui.compare_tab import BY_STYLE
from kasdg.ui.samples import Samples
from tests.visitor import PROSE, Refused, Visitor, free_port, running_page

QUICK = {"length": 1, "candidates": 1}


@pytest.fixture(scope="module")
def page(chatbot):
    with running_page(chatbot) as page:
        yield page


@pytest.fixture
def visitor(page):
    return Visitor(page)


def test_eight_visitors_at_once_have_their_own_histories_and_panels(page):
    def visit(number):
        visitor, own = Visitor(page), f"guest{number}"
        visitor.say(f"Hello from {own}", **QUICK)
        sources = visitor.say(f"Goodbye from {own}", **QUICK)["sources"]
        plots = [visitor.do("draw_attention")["heatmap"], visitor.do("draw_tsne")["tsne"]]
        return json.dumps(visitor.exported()), sources, *(plot["plot"] for plot in plots)

    with ThreadPoolExecutor(8) as pool:
        visits = list(pool.map(visit, range(8)))
    for number, seen in enumerate(visits):
        assert len(json.loads(seen[0])) == 2
        assert all([n for n in range(8) if f"guest{n}" in text] == [number] for text in seen)


@pytest.mark.parametrize(
    ("typed", "reason"),
    [
        ({"message": "a" * 2001}, "2,001 characters, and the limit is 2,000"),
        ({"message": " "}, "empty"),
        ({"message": "Hi", "seed": "one"}, "whole number"),
        ({"message": "Hi", "checkpoint": "../elsewhere"}, "not in the list"),
    ],
)
def test_a_bad_message_is_refused_on_the_server_with_the_reason(visitor, typed, reason):
    with pytest.raises(Refused, match=reason):
        visitor.say(**typed)
    assert visitor.exported() == []


def test_the_settings_and_the_history_reach_the_model(visitor, chatbot):
    visitor.say("One.", **QUICK)
    visitor.say("Two.", style="arxiv", blend_with="formal", weight=0.25, strength=1.5, seed="7", **QUICK)
    first, second = visitor.exported()
    assert (first["styles"], second["styles"]) == ({"holmes": 1}, {"arxiv": 0.75, "formal": 0.25})
    decoding = Decoding(strength=1.5, candidates=1, max_tokens=1)
    same = chatbot.reply("Two.", "arxiv", ["One.", first["reply"]], 7, decoding, blend="formal", weight=0.25)
    assert second["reply"] == same.text


def test_the_reply_and_its_heatmap_do_not_wait_for_the_samples(visitor, page, monkeypatch):
    release = Event()
    monkeypatch.setattr("kasdg.ui.samples.sample_replies", lambda *_: release.wait() and [])
    held = page.studio.samples.begin("pirate", page.studio.chatbot.checkpoint)
    try:
        visitor.say("Ahoy there", style="pirate", **QUICK)
        assert "Ahoy" in visitor.do("draw_attention")["heatmap"]["plot"]
        assert not held.done()
    finally:
        release.set()


def test_samples_are_kept_until_the_style_changes(chatbot, home, monkeypatch):
    monkeypatch.setattr("kasdg.ui.samples.sample_replies", lambda *_: [])
    samples, sentences = Samples(chatbot), sentences_from_text(PROSE, "notes")
    add_style("herons", sentences)
    first = samples.begin("herons", chatbot.checkpoint)
    assert samples.begin("herons", chatbot.checkpoint) is first
    add_style("herons", sentences[1:], replace=True)
    assert samples.begin("herons", chatbot.checkpoint) is not first
    samples.close()


def test_compare_lists_whatever_systems_are_registered(chatbot, monkeypatch):
    def absent(turn):
        raise KasdgError("Its weights are missing.")

    monkeypatch.setitem(SYSTEMS, "absent", System("Cannot answer", absent))
    monkeypatch.setitem(
        SYSTEMS, "parrot", System("Squawks", lambda turn: [Reply("<b>Polly", r) for r in turn.requests])
    )
    with running_page(chatbot) as page:
        results = Visitor(page).do("compare", systems=["absent", "parrot", "retrieval"])["results"]
    assert "Its weights are missing." in results and "&lt;b&gt;Polly" in results
    assert "Quoted from starter corpus (model-written)" in results


def test_compare_puts_one_system_in_several_styles(visitor):
    results = visitor.do("compare", compare=BY_STYLE, system="retrieval", styles=["holmes", "noir"])["results"]
    assert results.count("relevance") == 2 and "<h3>noir</h3>" in results
    with pytest.raises(Refused, match="limit is 2,000"):
        visitor.do("compare", compare_message="a" * 2001)


def test_a_style_is_replaced_only_on_request(visitor, home):
    assert "Added herons" in visitor.do("add", text=PROSE, name="herons")["preview"]
    other = PROSE.replace("herons", "swans")
    assert "problem" in visitor.do("add", text=other, name="herons")["preview"]
    assert "herons" in load_style("herons").texts[0]
    visitor.do("add", text=other, name="herons", replace_the_style_of_that_name=True)
    assert "swans" in load_style("herons").texts[0]


@pytest.mark.parametrize(
    "typed",
    [{"name": "few", "text": "Too short."}, {"name": "../out", "text": PROSE}, {"text": PROSE}, {"name": "none"}],
)
def test_a_style_that_cannot_be_added_says_why(visitor, home, typed):
    assert 'class="problem"' in visitor.do("add", **typed)["preview"]
    assert user_style_names() == []


def test_a_chat_export_asks_for_its_speaker_and_another_language_is_flagged(visitor):
    line = "12/03/2024, 09:15 - {}: Привет, сегодня мы видели {} цапель у реки.\n"
    export = "".join(line.format(name, n) for n, name in enumerate(["Ann", "Bob"] * 40))
    assert "Choose one with “Speaker”" in visitor.do("preview", text=export)["preview"]
    preview = visitor.do("preview", text=export, speaker="Ann")["preview"]
    assert "40 sentences" in preview and "Привет" in preview and "does not look like English" in preview


def test_nothing_is_shared_measured_or_offered_as_an_api(chatbot, monkeypatch):
    for name in ("GRADIO_ANALYTICS_ENABLED", "GRADIO_RUN_HISTORY"):
        monkeypatch.setenv(name, "True")
    with running_page(chatbot) as page:
        assert page.server_name == "127.0.0.1"
        assert not (page.share or page.analytics_enabled or page.run_history or page.enable_monitoring)
        assert page.get_api_info()["named_endpoints"] == {}


def test_the_app_prints_its_address_and_asks_for_the_password(run_cli, tiny, monkeypatch):
    port, answers = free_port(), []

    def visit_then_interrupt(seconds):
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as client:
            for password in ("wrong", "sésame"):
                client.post("/login", data={"username": "anyone", "password": password})
                answers.append(client.get("/config").status_code)
        raise KeyboardInterrupt

    monkeypatch.setenv("KASDG_PASSWORD", "sésame")
    monkeypatch.setattr("kasdg.cli.app.time", SimpleNamespace(sleep=visit_then_interrupt))
    code, printed = run_cli("app", "--port", port, "--checkpoint", tiny / "chat")
    assert (code, answers) == (0, [401, 200]) and f"http://127.0.0.1:{port}" in printed


def test_a_bad_address_is_refused_before_the_models_load(run_cli, monkeypatch):
    monkeypatch.delenv("KASDG_PASSWORD", raising=False)
    monkeypatch.setattr("kasdg.chatbot.Chatbot.load", lambda *_: pytest.fail("The models were loaded."))
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Cannot listen on 127.0.0.1:{port}" in run_cli("app", "--port", port)[0]
        assert "needs --password" in run_cli("app", "--port", port, "--host", "0.0.0.0")[0]
