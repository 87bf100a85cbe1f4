"""The styles that can be asked for by name: built in, further starter voices, and the user's own."""

import json
import re
import shutil
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path

from kasdg.config import BUILT_IN_STYLES
from kasdg.corpus.pulled import pulled_sentence_files, pulled_sentences
from kasdg.corpus.sentence import Sentence
from kasdg.corpus.starter import PLAIN, SOURCE, starter_sentences, starter_voices
from kasdg.corpus.text import tidy
from kasdg.errors import KasdgError
from kasdg.progress import notify
from kasdg.storage import fitted, home, write_atomically
from kasdg.styles.style import Style

FORMAT_VERSION = 1
MIN_SENTENCES = 30

_LONGEST_NAME = 40
_NAME = re.compile(r"[^\W_](?: ?[\w-])*")
_RESERVED = {"all", PLAIN, *BUILT_IN_STYLES}
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|(?:com|lpt)[\d¹²³]", re.IGNORECASE)
_LOCK_SECONDS = 60


def style_names() -> list[str]:
    """The built-in styles, then the user's, then the further starter voices."""
    return list(dict.fromkeys([*BUILT_IN_STYLES, *user_style_names(), *starter_voices()]))


def user_style_names() -> list[str]:
    """Damaged styles are among them, so that they can be replaced or removed."""
    names = (path.stem for path in _folder().glob("*.json") if path.suffix == ".json" and path.is_file())
    return sorted((name for name in names if not _name_problem(name)), key=str.casefold)


def load_style(name: str) -> Style:
    if not _is_users(name):
        starter = Style.of(name, starter_sentences(name), SOURCE).sentences
        return Style(name, (*starter, *pulled_sentences(name)))
    return Style(name, tuple(Sentence(text, source) for source, texts in _read(name) for text in texts))


def count_sentences(name: str) -> int:
    """The size of a style, at a fraction of the cost of loading a large one."""
    return sum(len(texts) for _, texts in _read(name)) if _is_users(name) else len(load_style(name).sentences)


def style_version(name: str) -> object:
    """A value that is cheap to get, and changes whenever the style does."""
    if not _is_users(name):
        return tuple((path, path.stat().st_mtime_ns) for path in pulled_sentence_files(name))
    try:
        status = _path(name).stat()
    except OSError as error:
        raise _unknown(name) from error
    return status.st_ino, status.st_mtime_ns, status.st_size


def check_name(name: str, replace: bool = False) -> None:
    """Raise unless a style may be added under this name."""
    if problem := _name_problem(name):
        raise KasdgError(f"{name[: 2 * _LONGEST_NAME]!r} cannot be a style's name: {problem}.")
    if twin := _twin(name):
        raise KasdgError(f"{name!r} differs only in letter case from the style {twin!r}. Use that name, or another.")
    if not replace and name in user_style_names():
        raise KasdgError(f"There is already a style named {name!r}. Choose another name, or use --replace.")
    if not replace and fitted(name).exists():
        raise KasdgError(f"{name!r} has a trained checkpoint. Choose another name, or use --replace to remove it.")


def add_style(name: str, sentences: Sequence[Sentence], replace: bool = False) -> Style:
    """Store a style whole, or not at all. A checkpoint trained on the style that it replaces is removed."""
    check_name(name, replace)
    sources: dict[str, str] = {}
    for sentence in sentences:
        if text := tidy(sentence.text):
            sources.setdefault(text, tidy(sentence.source))
    if len(sources) < MIN_SENTENCES:
        raise KasdgError(
            f"The text is too small: a style needs at least {MIN_SENTENCES} different sentences, and a few hundred "
            f"to do well, but this has {len(sources)}."
        )
    groups = [{"name": source, "sentences": list(texts)} for source, texts in groupby(sources, sources.__getitem__)]
    stored = json.dumps({"format_version": FORMAT_VERSION, "sources": groups}, ensure_ascii=False, indent=1)
    with _locked():
        check_name(name, replace)  # another process may have taken the name meanwhile
        write_atomically(_path(name), stored.encode())
        _remove_checkpoint(name)
    if name in starter_voices():
        notify(f"Your {name!r} takes the place of the starter voice of that name, until you remove it.")
    return Style(name, tuple(Sentence(text, source) for text, source in sources.items()))


def remove_style(name: str) -> None:
    """Remove one of the user's styles, and the checkpoint trained on it."""
    with _locked():
        if not _is_users(name):
            raise KasdgError(f"{name!r} comes with kasdg and cannot be removed.")
        _remove_checkpoint(name)
        _path(name).unlink()


def _folder() -> Path:
    return home() / "styles"


def _path(name: str) -> Path:
    return _folder() / f"{name}.json"


def _is_users(name: str) -> bool:
    """False for a style that comes with the program. A name is looked up, never trusted as a path."""
    if name in BUILT_IN_STYLES:
        return False
    if name in user_style_names():
        return True
    if name in starter_voices():
        return False
    raise _unknown(name)


def _unknown(name: str) -> KasdgError:
    twin = _twin(name)
    hint = f"Did you mean {twin!r}?" if twin else f"Try {', '.join(BUILT_IN_STYLES)}, or see `style list`."
    return KasdgError(f"There is no style named {name[: 2 * _LONGEST_NAME]!r}. {hint}")


def _twin(name: str) -> str | None:
    """The style that a file system blind to letter case would take for this one."""

    def folded(text: str) -> str:
        return unicodedata.normalize("NFKC", text).upper().casefold()

    return next((other for other in style_names() if other != name and folded(other) == folded(name)), None)


def _name_problem(name: str) -> str | None:
    if len(name) > _LONGEST_NAME or not _NAME.fullmatch(name):
        return f"use up to {_LONGEST_NAME} letters, digits, spaces, - and _, starting with a letter or digit"
    if name.casefold() in _RESERVED:
        return "it is taken by a built-in style" if name.casefold() in BUILT_IN_STYLES else "it is reserved"
    return "Windows reserves it" if _WINDOWS_DEVICE.fullmatch(name) else None


def _read(name: str) -> list[tuple[str, list[str]]]:
    """Each source's name and sentences."""
    path = _path(name)
    try:
        stored = json.loads(path.read_bytes())
        if stored["format_version"] > FORMAT_VERSION:
            raise KasdgError(f"The style {name!r} was saved by a newer kasdg. Upgrade kasdg to use it.")
        sources = [(source["name"], source["sentences"]) for source in stored["sources"]]
        if not sources or not all(_is_source(source, texts) for source, texts in sources):
            raise ValueError("a source must have a name and a list of sentences")
    except OSError as error:
        raise KasdgError(f"Cannot read the style {name!r} from {path}: {error.strerror}.") from error
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise KasdgError(
            f"The style {name!r} is damaged ({path}). Add it again with --replace, or remove it."
        ) from error
    return sources


def _is_source(name: object, texts: object) -> bool:
    return isinstance(name, str) and isinstance(texts, list) and {*map(type, texts)} == {str}


@contextmanager
def _locked() -> Iterator[None]:
    """Writers take turns. Readers need no lock, because files are replaced whole."""
    from filelock import FileLock, Timeout

    try:
        _folder().mkdir(parents=True, exist_ok=True)
        with FileLock(_folder() / ".lock", timeout=_LOCK_SECONDS):
            yield
    except Timeout as error:
        raise KasdgError("Another process is changing the styles. Try again when it has finished.") from error
    except OSError as error:
        raise KasdgError(f"Cannot change {error.filename or _folder()}: {error.strerror or error}.") from error


def _remove_checkpoint(name: str) -> None:
    checkpoint = fitted(name)
    if checkpoint.is_symlink():
        checkpoint.unlink()
    elif checkpoint.is_dir():
        shutil.rmtree(checkpoint)
    else:
        return
    notify(f"Removed the checkpoint that was trained on {name!r} ({checkpoint}).")
