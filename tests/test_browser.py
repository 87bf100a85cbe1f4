"""The page in headless Chromium."""

import json
import os
import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from kasdg.corpus.sentence import Sentence
from kasdg.styles.library import add_style, user_style_names
from kasdg.ui.compare_tab import FIRST_SYSTEMS
from tests.visitor import MARKUP, PROSE, running_page

PATIENCE = 90_000  # milliseconds
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("KASDG_CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("Chromium is not on PATH: install it, or set KASDG_CHROMIUM.")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture(scope="module")
def site(browser, chatbot):
    with running_page(chatbot) as site:
        yield site


@pytest.fixture
def visit(browser, site):
    """Opens the page as a new visitor. No test may cause a script error, or a request that the page should not make."""
    requests, errors = [], []

    def open_page(url=site.local_url):
        page = stack.enter_context(browser.new_context(viewport={"width": 1440, "height": 900})).new_page()
        page.set_default_timeout(PATIENCE)
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error.message))
        page.goto(url)
        return page

    with ExitStack() as stack:
        yield open_page
    own = (site.local_url, "blob:", "data:", "file:")
    assert [url for url in requests if "probe" in url or not url.startswith(own)] == []
    assert errors == []


def say(page, message):
    replies = page.locator("#chat .said")
    count = replies.count()
    page.locator("#message textarea").fill(message)
    page.get_by_role("button", name="Send").click()
    expect(replies).to_have_count(count + 1)


def pick(page, label, choice):
    page.get_by_label(label, exact=True).locator("visible=true").click()
    page.get_by_role("option", name=choice).click()


def rows(page, plot="heatmap"):
    return page.locator(f"#{plot} .ytick")


def test_a_chat_in_two_styles_with_its_plots(visit):
    page = visit()
    say(page, "the cat and the dog")
    expect(rows(page)).to_have_text(["the", "cat", "and", "the", "dog"])
    expect(page.locator("#heatmap .hm image")).to_be_visible()
    expect(page.locator("#gate .bars .point").first).to_be_attached()
    expect(page.locator("#tsne .scatterlayer .point")).to_have_count(3 * 9)
    expect(page.locator("#sources li").filter(has_text="model-written")).to_have_count(20)

    pick(page, "Style", "arxiv")
    say(page, "naïve 😀")
    expect(page.locator("#chat .voice")).to_have_text(["holmes", "arxiv"])
    expect(rows(page)).to_have_text(["naïve", "😀"])
    expect(page.locator("#tsne .scatterlayer .point")).to_have_count(3 * 10)

    page.locator("#chat .said").first.click()
    expect(rows(page)).to_have_count(5)
    sentence = page.locator("#sources .said").nth(19).inner_text()
    pick(page, "Sentence", "20. ")
    expect(page.locator("#heatmap .xtick").nth(1)).to_have_text(sentence.split()[1].strip(",;:.!?"))

    page.get_by_role("button", name="Show side by side").click()
    expect(page.locator("#two-styles .voice")).to_have_text(["holmes", "informal"])
    expect(rows(page, "right-heatmap")).to_have_count(5)


def test_examples_retry_edit_undo_export_and_clear(visit):
    page, other = visit(), visit()
    asked = page.locator("#chat [data-testid=user]")
    page.get_by_text("I lost my keys again.").click()
    expect(page.locator("#chat .said")).to_have_count(1)
    say(other, "A private matter")
    say(page, "Second")

    pick(page, "Style", "informal")
    page.get_by_role("button", name="Retry").click()
    expect(page.locator("#chat .voice")).to_have_text(["holmes", "informal"])
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("#message textarea")).to_have_value("Second")
    page.get_by_role("button", name="Edit").click()
    page.locator("#chat textarea").fill("Fish & chips <3")
    page.locator("#chat").get_by_role("button", name="Submit").click()
    expect(page.locator("#chat .voice")).to_have_text(["informal"])
    expect(asked).to_have_text(["Fish & chips <3"])

    with page.expect_download() as download:
        page.get_by_role("button", name="Export").click()
    assert [turn["context"] for turn in json.loads(download.value.path().read_text())] == ["Fish & chips <3"]

    page.locator("#message textarea").fill("a" * 2001)
    page.get_by_role("button", name="Send").click()
    expect(page.get_by_text("the limit is 2,000")).to_be_visible()
    expect(page.locator("#message textarea")).to_have_value("a" * 2001)

    page.locator("#chat").get_by_role("button", name="Clear").click()
    expect(page.locator("#sources li")).to_have_count(0)
    expect(rows(page)).to_have_count(0)
    expect(other.locator("#chat [data-testid=user]")).to_have_text(["A private matter"])
    expect(rows(other)).to_have_text(["A", "private", "matter"])


def test_markup_stays_plain_text_and_a_comparison_fills_its_columns(visit, home):
    add_style("tags", [Sentence(f"{MARKUP} number {n}.", "<img src=probe.png>.txt") for n in range(80)])
    page = visit()
    pick(page, "Style", "tags")
    say(page, MARKUP)
    expect(page.locator("#chat [data-testid=user]")).to_have_text(MARKUP)
    expect(page.locator("#sources li").first).to_contain_text(MARKUP)
    expect(rows(page).filter(has_text="<s>old</s>")).to_have_count(1)
    expect(rows(page).filter(has_text="$$x^2$$")).to_have_count(1)
    page.locator("#tsne .scatterlayer .point").first.hover(force=True)
    expect(page.locator("#tsne .hovertext")).to_be_visible()

    page.get_by_role("tab", name="Compare").click()
    pick(page, "Style", "tags")
    page.locator("#compare-message").get_by_role("button", name="Compare").click()
    expect(page.locator("#results .scores")).to_have_count(len(FIRST_SYSTEMS) - 1)
    expect(page.locator("#results")).to_contain_text("kasdg fit --style tags --method srjt")
    expect(page.locator("#results")).to_contain_text(MARKUP)
    assert page.locator(":is(#chat, #sources, #results) :is(img, s, .katex)").count() == 0


def test_a_style_is_uploaded_trained_while_chatting_and_removed(visit, home, tiny_shipped, tmp_path):
    (tmp_path / "Herons.txt").write_text(PROSE)
    page = visit()
    page.get_by_role("tab", name="Styles").click()
    page.locator("#upload input[type=file]").set_input_files(tmp_path / "Herons.txt")
    expect(page.locator("#preview")).to_contain_text("80 sentences from Herons.txt")
    expect(page.get_by_label("Name", exact=True)).to_have_value("herons")
    page.get_by_role("button", name="Add and chat").click()
    expect(page.locator("#style input")).to_have_value("herons")

    page.get_by_role("tab", name="Styles").click()
    page.get_by_role("button", name="Train further").click()
    expect(page.locator("#loss .scatterlayer .point").nth(1)).to_be_attached()
    page.get_by_role("tab", name="Chat").click()
    say(page, "Good evening.")
    expect(page.locator("#sources li").first).to_contain_text("Herons.txt")

    page.get_by_role("tab", name="Styles").click()
    page.get_by_role("button", name="Stop").click()
    expect(page.locator("#training-status")).to_contain_text("Stopped at step")
    page.get_by_role("tab", name="Chat").click()
    page.get_by_text("Blend, checkpoint and sampling").click()
    pick(page, "Checkpoint", "Trained: herons")
    say(page, "Good night.")
    expect(page.locator("#tsne .textpoint")).to_have_text(["2"] * 3)  # the first turn was another checkpoint's

    page.get_by_role("tab", name="Styles").click()
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Remove", exact=True).click()
    expect(page.locator("#library")).to_contain_text("model-written")
    assert user_style_names() == []


def test_a_saved_figure_is_drawn_with_no_network(visit, run_cli, tiny, tmp_path):
    out = tmp_path / "figure.html"
    run_cli("plot", "two-styles", MARKUP, "--checkpoint", tiny / "chat", "--out", out)
    page = visit(out.as_uri())
    expect(page.locator(".hm image")).to_have_count(2)
    expect(page.locator("h1")).to_have_text(MARKUP)
