"""EPUB: the chapters in reading order."""

import posixpath
from urllib.parse import unquote

from lxml import etree

from kasdg.corpus.files import File, unzip
from kasdg.corpus.furniture import without_gutenberg
from kasdg.corpus.readers.extract import Choice, Extract, Kind
from kasdg.corpus.readers.markup import html_paragraphs
from kasdg.corpus.text import decode
from kasdg.errors import KasdgError


def read_epub(file: File, choice: Choice) -> Extract:
    members = unzip(file)
    try:
        chapters = {path: members[path] for path in _chapter_paths(members)}
        locked = _encrypted_paths(members)
    except (KeyError, IndexError, etree.XMLSyntaxError) as error:
        raise KasdgError(f"{file.name} is damaged or not an EPUB: its chapters cannot be found.") from error
    if locked & chapters.keys():
        raise KasdgError(f"{file.name} is locked with DRM, so its text cannot be read.")
    pages = (decode(File(f"{file.name}/{path}", data)) for path, data in chapters.items())
    return Extract(without_gutenberg([paragraph for page in pages for paragraph in html_paragraphs(page)]), Kind.PROSE)


def _chapter_paths(members: dict[str, bytes]) -> list[str]:
    package_path = _xml(members["META-INF/container.xml"]).findall(".//{*}rootfile")[0].attrib["full-path"]
    package = _xml(members[package_path])
    items = {item.get("id"): item for item in package.iter("{*}item")}
    spine = [items[entry.get("idref")] for entry in package.iter("{*}itemref") if entry.get("linear") != "no"]
    return [
        posixpath.normpath(posixpath.join(posixpath.dirname(package_path), unquote(item.attrib["href"])))
        for item in spine
        if "html" in item.get("media-type", "html") and "nav" not in item.get("properties", "").split()
    ]


def _encrypted_paths(members: dict[str, bytes]) -> set[str]:
    listed = _xml(members.get("META-INF/encryption.xml", b"<none/>"))
    return {unquote(entry.get("URI", "")) for entry in listed.iter("{*}CipherReference")}


def _xml(data: bytes) -> etree._Element:
    return etree.fromstring(data, etree.XMLParser(resolve_entities=False))
