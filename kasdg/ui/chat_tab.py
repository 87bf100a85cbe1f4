"""The Chat tab: the conversation, with the retrieved sentences beside it and the plots under it."""

import html
import re
from collections.abc import Iterator, Sequence

import gradio as gr

from kasdg.ui import markup
from kasdg.ui.chat_settings import ChatSettings
from kasdg.ui.conversation import Answered, Conversation, history
from kasdg.ui.inspector import Inspector
from kasdg.ui.studio import Studio
from kasdg.ui.two_styles import TwoStyles
from kasdg.ui.widgets import ON_MODEL, QUIET, Inputs, Pickers, Updates, message_box, refusals

EXAMPLES = (
    "I lost my keys again.",
    "Someone keeps eating my lunch at work.",
    "Should I get a cat or a dog?",
    "Why is the sky blue?",
)
# All that can begin a tag or an entity. No more is escaped, since the edit box shows a message as it was sent.
_MARKUP = re.compile(r"<(?=[A-Za-z/!?])|&(?=#|\w\w)")
_DOWNLOAD = """text => {
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([text], {type: "application/json"}));
    link.download = "conversation.json";
    link.click();
}"""


class ChatTab:
    def __init__(self, studio: Studio, pickers: Pickers) -> None:
        self.conversation, self.revision = gr.State(Conversation()), gr.State(0)
        self._export = gr.Button("Export", size="sm", render=False)
        with gr.Row(elem_id="talk"):
            with gr.Column(scale=3, min_width=320, elem_classes="card"):
                self.settings = ChatSettings(studio, pickers)
                self.chat = gr.Chatbot(
                    show_label=False,
                    container=False,
                    height=450,
                    editable="user",
                    render_markdown=False,
                    latex_delimiters=[],
                    allow_tags=False,
                    buttons=[self._export],
                    placeholder="Pick a style and say anything.",
                    examples=[{"text": text} for text in EXAMPLES],
                    elem_id="chat",
                )
                self.message = message_box("message", "Send")
            with gr.Column(scale=2, min_width=320, elem_classes="card", elem_id="sources-card"):
                self.sources = gr.HTML(markup.retrieved_sentences(None), elem_id="sources")
        self.settings.add_folded()
        Inspector(studio, self.conversation, self.revision)
        TwoStyles(studio, pickers, self.conversation, self.revision)
        self._listen()

    def _listen(self) -> None:
        chat = self.chat
        inputs: Inputs = {self.conversation, self.message, *self.settings.controls}
        outputs = [chat, self.message, self.sources, self.revision]
        self.message.submit(self.send, inputs, outputs, **ON_MODEL)
        chat.example_select(self.send_example, inputs, outputs, **ON_MODEL)
        chat.retry(self.retry, inputs, outputs, **ON_MODEL)
        chat.edit(self.edit, inputs, outputs, **ON_MODEL)
        chat.undo(self.undo, self.conversation, outputs, **QUIET)
        chat.clear(self.clear, self.conversation, outputs, **QUIET)
        chat.select(self.inspect, self.conversation, [self.sources, self.revision], **QUIET)
        exported = gr.Textbox(visible=False)  # it goes straight to the browser, and leaves no file on the server
        self._export.click(Conversation.as_json, self.conversation, exported, **QUIET).success(
            None, exported, js=_DOWNLOAD, **QUIET
        )

    def send(self, values: Updates) -> Iterator[Updates]:
        yield from self._answer(values, values[self.message] or "", typed=True)

    def send_example(self, values: Updates, example: gr.SelectData) -> Iterator[Updates]:
        yield from self._answer(values, example.value["text"])

    def retry(self, values: Updates) -> Iterator[Updates]:
        turns = values[self.conversation].turns
        if turns:
            yield from self._answer(values, turns[-1].reply.request.message, keep=-1)

    def edit(self, values: Updates, edit: gr.EditData) -> Iterator[Updates]:
        yield from self._answer(values, html.unescape(edit.value), keep=_turn_at(edit.index))

    def undo(self, conversation: Conversation) -> Updates:
        """The message goes back into the box."""
        undone = {self.message: conversation.turns[-1].reply.request.message} if conversation.turns else {}
        conversation.become(conversation.turns[:-1])
        return self._shown(conversation) | undone

    def clear(self, conversation: Conversation) -> Updates:
        conversation.become(())
        return self._shown(conversation)

    def inspect(self, conversation: Conversation, clicked: gr.SelectData) -> Updates:
        conversation.inspect(min(_turn_at(clicked.index), len(conversation.turns) - 1))
        return self._explained(conversation)

    def _answer(self, values: Updates, message: str, keep: int | None = None, typed: bool = False) -> Iterator[Updates]:
        """Answer `message` after the first `keep` turns. A failure leaves the chat and the box as they were."""
        conversation: Conversation = values[self.conversation]
        before = conversation.turns
        with refusals():
            try:
                write = self.settings.ask(values, message, history(before[:keep]))
                waiting = [*_bubbles(before[:keep]), *_exchange(message, markup.TYPING)]
                yield {self.chat: waiting} | ({self.message: ""} if typed else {})
                answered = write()
            except Exception:
                yield {self.chat: _bubbles(conversation.turns)} | ({self.message: message} if typed else {})
                raise
        if conversation.turns is before:  # or else it was cleared while the reply was being written
            conversation.become((*before[:keep], answered))
        yield self._shown(conversation)

    def _shown(self, conversation: Conversation) -> Updates:
        return {self.chat: _bubbles(conversation.turns)} | self._explained(conversation)

    def _explained(self, conversation: Conversation) -> Updates:
        reply = conversation.inspected.reply if conversation.inspected else None
        return {self.sources: markup.retrieved_sentences(reply), self.revision: conversation.revision}


def _bubbles(turns: Sequence[Answered]) -> list[dict[str, str]]:
    return [bubble for turn in turns for bubble in _exchange(turn.reply.request.message, markup.voiced(turn.reply))]


def _exchange(message: str, reply_html: str) -> list[dict[str, str]]:
    """Gradio shows HTML even with Markdown off, and its sanitiser lets images through."""
    inert = _MARKUP.sub(lambda match: html.escape(match[0]), message)
    return [{"role": "user", "content": inert}, {"role": "assistant", "content": reply_html}]


def _turn_at(bubble: int | Sequence[int]) -> int:
    return (bubble if isinstance(bubble, int) else bubble[0]) // 2
