"""One message put to several systems or styles, with each reply timed and scored."""

import time
from dataclasses import dataclass

from kasdg.chatbot import Chatbot
from kasdg.config import BART_SYSTEMS, Decoding
from kasdg.evaluation.svm import style_svm
from kasdg.reply import Reply


@dataclass(frozen=True)
class Entrant:
    system: str
    style: str


@dataclass(frozen=True)
class Scored:
    reply: Reply
    seconds: float
    style: float  # the classifier's probability
    accuracy: float  # the classifier's own, on held-out sentences
    relevance: float


class Judge:
    def __init__(self, chatbot: Chatbot) -> None:
        self._chatbot = chatbot
        self._warm: set[Entrant] = set()

    def score(self, message: str, entrant: Entrant) -> Scored:
        system, style = entrant.system, entrant.style
        chatbot = self._chatbot.using(None) if system in BART_SYSTEMS else self._chatbot  # the page's is a chat model
        if entrant not in self._warm:  # loading a model or a bank is no part of a reply's time
            chatbot.reply("Hello.", style, decoding=Decoding(candidates=1, max_tokens=1), system=system)
            self._warm.add(entrant)
        began = time.perf_counter()
        reply = chatbot.reply(message, style, system=system)
        seconds = time.perf_counter() - began
        asked, answered = chatbot.embed([reply.request.message, reply.text])
        svm = style_svm(style)
        return Scored(reply, seconds, svm.probability([reply.text])[0], svm.accuracy, float(asked @ answered))
