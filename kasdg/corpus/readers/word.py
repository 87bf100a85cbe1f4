"""Word documents."""

import io

from docx import Document
from docx.opc.exceptions import OpcError
from lxml.etree import XMLSyntaxError

from kasdg.corpus.files import File, unzip
from kasdg.corpus.furniture import without_gutenberg
from kasdg.corpus.readers.extract import Choice, Extract, Kind
from kasdg.errors import KasdgError

_SKIPPED_STYLES = ("heading", "title", "subtitle", "toc", "caption", "source code")
_RUNS = "./w:r | ./*[not(self::w:del or self::w:moveFrom)]//w:r"  # links and tracked insertions wrap theirs


def read_docx(file: File, choice: Choice) -> Extract:
    unzip(file)  # for its checks of size and damage
    try:
        document = Document(io.BytesIO(file.data))
    except (OpcError, KeyError, ValueError, XMLSyntaxError) as error:
        raise KasdgError(f"{file.name} is damaged or not a Word document.") from error
    skipped = {style.style_id for style in document.styles if (style.name or "").lower().startswith(_SKIPPED_STYLES)}
    paragraphs = [
        "".join(run.text for run in paragraph.xpath(_RUNS))
        for paragraph in document.element.body.xpath(".//w:p")
        if paragraph.style not in skipped
    ]
    return Extract(without_gutenberg(paragraphs), Kind.PROSE)
