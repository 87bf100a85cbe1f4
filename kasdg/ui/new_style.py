"""Adding a style: upload or paste, preview the sentences found, and name it."""

import re
from pathlib import Path

import gradio as gr

from kasdg.corpus.documents import read_sentences, sentences_from_text
from kasdg.corpus.files import MAX_MEGABYTES
from kasdg.corpus.language import language_warning
from kasdg.corpus.sentence import Sentence
from kasdg.errors import KasdgError
from kasdg.styles.library import add_style
from kasdg.ui import markup
from kasdg.ui.studio import Studio
from kasdg.ui.widgets import QUIET, Inputs, Updates

_FORMATS = "Text, Markdown, HTML, EPUB, DOCX, PDF, subtitles, tables, or a WhatsApp or Telegram export"
_FIELDS = {"--speaker": "“Speaker”", "--column": "“Column”", "--replace": "“Replace”"}


class NewStyle:
    """`on_added` is the event that succeeds once a style is stored and ready; `added` then holds its name."""

    def __init__(self, studio: Studio) -> None:
        self._studio, self.added = studio, gr.State(None)
        gr.HTML(markup.heading("Add a style", f"{_FORMATS}, up to {MAX_MEGABYTES} MB. No training is needed."))
        self.files = gr.File(file_count="multiple", label="Files", show_label=False, height=150, elem_id="upload")
        self.text = gr.Textbox(label="Text", show_label=False, placeholder="Or paste some text", lines=3, max_lines=6)
        with gr.Accordion("For chat exports and tables", open=False), gr.Row():
            self.speaker = gr.Textbox(label="Speaker", placeholder="Whose messages to keep", max_lines=1)
            self.column = gr.Textbox(label="Column", placeholder="Which holds the text", max_lines=1)
        self.name = gr.Textbox(label="Name", placeholder="Such as twain", max_lines=1)
        self.replace = gr.Checkbox(label="Replace the style of that name")
        with gr.Row():
            preview, add = (
                gr.Button("Preview", min_width=120),
                gr.Button("Add and chat", variant="primary", min_width=120),
            )
        self.found = gr.HTML(elem_id="preview", min_height=56)
        inputs: Inputs = {self.files, self.text, self.speaker, self.column, self.name, self.replace}
        slow = QUIET.copy()
        slow.update(show_progress="full", show_progress_on=self.found, concurrency_id="reading", concurrency_limit=2)
        previewing = [preview.click, self.files.upload, self.speaker.submit, self.column.submit]
        gr.on(previewing, self.preview, inputs, [self.found, self.name], **slow)
        self.on_added = add.click(self.add, inputs, [self.found, self.added, self.files, self.text, self.name], **slow)

    def preview(self, values: Updates, progress: gr.Progress = gr.Progress(track_tqdm=True)) -> Updates:  # noqa: B008
        try:
            shown = {self.found: _described(self._read(values))}
        except KasdgError as error:
            shown = {self.found: self._problem(error, values)}
        suggest = values[self.files] and not values[self.name]
        return shown | ({self.name: _name_for(Path(values[self.files][0]))} if suggest else {})

    def add(self, values: Updates, progress: gr.Progress = gr.Progress(track_tqdm=True)) -> Updates:  # noqa: B008
        name = (values[self.name] or "").strip()
        try:
            sentences = self._read(values)
            if not name:
                raise KasdgError("Give the style a name.")
            self._studio.check_not_training(name)
            add_style(name, sentences, replace=values[self.replace])
            self._studio.chatbot.prepare(name)
        except KasdgError as error:
            return {self.found: self._problem(error, values), self.added: None}
        if warning := language_warning(sentence.text for sentence in sentences):
            gr.Warning(warning, duration=20)  # the visitor is about to leave this tab
        done = markup.note(f"Added {name}, with {len(sentences):,} sentences.", "caption")
        return {self.found: done, self.added: name, self.files: None, self.text: "", self.name: ""}

    def _read(self, values: Updates) -> list[Sentence]:
        paths, text = [Path(path) for path in values[self.files] or ()], values[self.text] or ""
        if not paths and not text.strip():
            raise KasdgError("Upload a file or paste some text first.")
        speaker, column = values[self.speaker] or None, values[self.column] or None
        sentences = read_sentences(paths, speaker, column) if paths else []
        if text.strip():
            sentences += sentences_from_text(text, "pasted text", None if paths else speaker)
        return sentences

    def _problem(self, error: KasdgError, values: Updates) -> str:
        """The message in the page's terms: its fields for the options, and no folder before an upload's name."""
        message = str(error)
        for old, new in (_FIELDS | {path: Path(path).name for path in values[self.files] or ()}).items():
            message = message.replace(old, new)
        return markup.note(message, "problem")


def _described(sentences: list[Sentence]) -> str:
    warning = language_warning(sentence.text for sentence in sentences)
    return (markup.note(warning, "problem") if warning else "") + markup.sentence_preview(sentences)


def _name_for(path: Path) -> str:
    return "_".join(re.findall(r"[a-z0-9]+", path.name.partition(".")[0].lower()))[:32]
