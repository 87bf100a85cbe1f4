from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from kasdg import Decoding, KasdgError
from kasdg.corpus.starter import SOURCE
from kasdg.corpus.text import runs, words
from kasdg.model.decoding import Draft
from kasdg.pipeline import consult
from kasdg.requests import make_request
from kasdg.turn import Turn

SHORT = Decoding(max_tokens=6, candidates=2)


def test_a_reply_comes_with_twenty_sentences_and_their_shares(chatbot):
    reply = chatbot.reply("The cat sat.", style="holmes", history=["Hello.", "Good evening."], seed=1)
    scores = [sentence.score for sentence in reply.retrieved]
    assert len(scores) == 20 and scores == sorted(scores, reverse=True)
    assert {sentence.source for sentence in reply.retrieved} == {SOURCE}
    assert sum(sentence.share for sentence in reply.retrieved) == pytest.approx(1, abs=1e-4)


def test_evidence_lines_up_with_the_texts(chatbot):
    reply = chatbot.reply("naïve 😀 cat", seed=1)
    evidence = reply.evidence
    assert evidence.weights.shape == (len(evidence.message_spans), sum(map(len, evidence.sentence_spans)))
    np.testing.assert_allclose(evidence.weights.sum(axis=1), 1, atol=1e-4)
    assert len(evidence.gates) == len(evidence.reply_spans)
    assert all(0 < gate < 1 for gate in evidence.gates)
    assert max(end for _, end in evidence.reply_spans) <= len(reply.text)


def test_the_seed_fixes_the_reply(chatbot):
    texts = [chatbot.reply("Good morning.", seed=seed, decoding=SHORT).text for seed in (1, 1, 2)]
    assert texts[0] == texts[1] != texts[2]


def test_a_phrase_of_a_recent_reply_counts_against_a_draft(chatbot):
    def merit(history):
        turn = Turn([make_request("Hi", "holmes", history)], chatbot.checkpoint, chatbot.resources)
        states = (torch.ones(2, turn.model.llama.width),) * 2
        return consult(turn)[0].merit(Draft((5,), "A most singular hat.", (-1.0,), states=states))

    assert merit(["Hello.", "A most singular day."]) < merit(["A most singular day.", "Hello."]) == merit([])


def test_the_lexicon_rests_a_recent_replys_rare_tokens_but_not_the_banks_staples(chatbot):
    turn = Turn([make_request("Hi", "holmes", ["Hello~", "It is the^"])], chatbot.checkpoint, chatbot.resources)
    rare, staple, users = (turn.model.format.encode(text)[0] for text in ("^", " the", "~"))
    assert {rare, staple, users}.intersection(consult(turn)[0].lexicon.spent) == {rare}


def test_the_bank_is_the_only_way_in_for_a_style(chatbot):
    def text(style, strength):
        return chatbot.reply("Good morning.", style, seed=1, decoding=Decoding(strength=strength)).text

    assert text("holmes", 1) != text("arxiv", 1)
    assert text("holmes", 0) == text("arxiv", 0)


@pytest.mark.parametrize("decoding", [Decoding(max_tokens=6, top_p=1, candidates=2), Decoding(max_tokens=6, beams=3)])
def test_a_batch_gives_the_replies_that_come_one_at_a_time(chatbot, decoding):
    cases = [("Hi", "formal", []), ("A much longer message about the weather.", "holmes", ["One.", "Two."])]
    requests = [make_request(message, style, history, 3, decoding) for message, style, history in cases]
    alone = [chatbot.reply(message, style, history, 3, decoding).text for message, style, history in cases]
    assert [reply.text for reply in chatbot.replies(requests)] == alone


@pytest.mark.parametrize("style", ["formal", "informal", "arxiv", "holmes"])
def test_greedy_decoding_of_a_random_model_never_loops(chatbot, style):
    triples = runs(words(chatbot.reply("Scaring you?", style, decoding=Decoding(temperature=0)).text), 3)
    assert triples and len(set(triples)) == len(triples)


def test_a_long_history_drops_its_oldest_turns(chatbot):
    recent = [f"This is turn number {n} of the talk." for n in range(40)]
    replies = [chatbot.reply("And so?", history=[old, old, *recent], seed=1, decoding=SHORT) for old in ("Ab", "Cd")]
    assert replies[0].text == replies[1].text
    assert replies[0].text != chatbot.reply("And so?", seed=1, decoding=SHORT).text


def test_a_blend_retrieves_from_both_banks_by_weight(chatbot):
    own = {s.text for s in chatbot.reply("Hello.", "arxiv", decoding=SHORT).retrieved}
    mixed = chatbot.reply("Hello.", "holmes", blend="arxiv", weight=0.25, decoding=SHORT).retrieved
    assert (len(mixed), sum(s.text in own for s in mixed)) == (20, 5)


def test_visitors_at_once_each_get_their_own_reply(chatbot):
    messages = [f"Message {n}" for n in range(8)]
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda message: chatbot.reply(message, decoding=SHORT), messages))
    for message, reply in zip(messages, replies, strict=True):
        assert reply.text == chatbot.reply(message, seed=reply.request.seed, decoding=SHORT).text


@pytest.mark.parametrize("message", ["😀😀", "مرحبا بالعالم", "\ud83d", "😀" * 2000, "\x00"], ids=range(5))
def test_odd_messages_are_answered(chatbot, message):
    assert chatbot.reply(message, decoding=SHORT).text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"message": " \n"}, "empty"),
        ({"message": "a" * 1_000_000}, "limit is 2,000"),
        ({"message": "Hi", "style": "../nope"}, "no style named"),
        ({"message": "Hi", "system": "nope"}, "no system named"),
        ({"message": "Hi", "history": "Hello"}, "list of strings"),
        ({"message": "Hi", "blend": "arxiv", "weight": 2}, "between 0 and 1"),
    ],
)
def test_bad_requests_name_their_cause(chatbot, arguments, cause):
    with pytest.raises(KasdgError, match=cause):
        chatbot.reply(**arguments)


@pytest.mark.parametrize(
    ("message", "in_distress"),
    [
        ("I don’t want to be alive anymore.", True),
        ("thinking about killing myself", True),
        ("my partner hits me and im scared", True),
        ("I don't want to live in a city.", False),
        ("I can't go on holiday this year.", False),
    ],
)
def test_distress_gets_a_kind_plain_reply(chatbot, message, in_distress):
    reply = chatbot.reply(message, "holmes", decoding=SHORT)
    assert ("crisis line" in reply.text) == in_distress
    assert len(reply.evidence.gates) == len(reply.evidence.reply_spans)
