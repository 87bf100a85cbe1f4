"""SRT and WebVTT subtitles."""

import html
import re

from pysubs2 import SSAFile

from kasdg.corpus.files import File
from kasdg.corpus.layout import unwrap
from kasdg.corpus.readers.extract import Choice, Extract, Kind
from kasdg.corpus.text import decode, tidy
from kasdg.errors import KasdgError

_PAUSE = 2000  # milliseconds of silence that end a sentence which has no full stop
_UNSPOKEN = re.compile(r"<[^<>]*>|\[[^\[\]]*\]|\([^()]*\)|[♪♫]")
_NEW_SPEAKER = re.compile(r"^(?:[-–—]|>>) ?(?:[A-Z][A-Z .]+: )?|^[A-Z][A-Z .]+:(?: |$)")


def read_subtitles(file: File, choice: Choice) -> Extract:
    """A sentence that runs over several cues is put together again."""
    cues = SSAFile.from_string(decode(file), format_=file.suffix[1:])
    if not cues:
        raise KasdgError(f"{file.name} has no subtitles. Expected times like 00:01:02,000 --> 00:01:04,000, then text.")
    speeches: list[list[str]] = []
    last, silent_from = "", 0
    for cue in cues:
        text = cue.plaintext.partition("\n\n")[0]  # WebVTT's notes and cue names come after a blank line
        for raw in html.unescape(_UNSPOKEN.sub("", text)).split("\n"):
            line, new_speaker = _NEW_SPEAKER.subn("", tidy(raw))
            if not line or line == last:  # automatic captions show each line twice as they scroll
                continue
            if not speeches or new_speaker or cue.start - silent_from > _PAUSE:
                speeches.append([])
            speeches[-1].append(line)
            last, silent_from = line, cue.end
    return Extract([unwrap(lines) for lines in speeches], Kind.MESSAGES)
