"""The data that `data pull` can fetch, and what of it is on this machine."""

from dataclasses import dataclass
from pathlib import Path

from kasdg.corpus.sentence import Sentence
from kasdg.storage import home

SENTENCES = "sentences.txt"
DIALOGUES = "dialogue.txt"

_AUTHORS = "https://raw.githubusercontent.com/ZekaiGalaxy/KASDG/776b50e681a57d54e60e72b88867dd18ce4fa7dc/data"
_AUTHORS_TERMS = "Published by KASDG's authors for their paper. {} Check those terms before any use beyond research."


@dataclass(frozen=True)
class Download:
    url: str
    digest: str  # a SHA-256, or the shorter SHA-1 that git gives the file

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]


@dataclass(frozen=True)
class Dataset:
    licence: str
    style: str  # whose bank its text joins
    texts: tuple[Download, ...]
    test: Download | None = None
    is_prose: bool = False


def _authors(name: str, digest: str) -> Download:
    return Download(f"{_AUTHORS}/{name}.txt", digest)


def _book(title: str, number: int, commit: str, digest: str) -> Download:
    return Download(f"https://raw.githubusercontent.com/GITenberg/{title}_{number}/{commit}/{number}.txt", digest)


DATASETS = {
    "holmes": Dataset(
        _AUTHORS_TERMS.format("The text is Conan Doyle's, and the test set is Reddit's, from Gao et al. 2019."),
        "holmes",
        (_authors("holmes", "34e6b63ab957f364f8080ebe7327a82028aa655c"),),
        _authors("holmes_test", "05176b6725525d7382029ab8c859bdf2b815781b"),
    ),
    "arxiv": Dataset(
        _AUTHORS_TERMS.format("The text is arXiv authors', and the test set is Reddit's, from Gao et al. 2019."),
        "arxiv",
        (_authors("arxiv", "fb74beac771d240c2252f91166ef99fc21560156"),),
        _authors("arxiv_test", "6eeff7aec691f0c0187c3dd3fa84c415e5cc1949"),
    ),
    "formal": Dataset(
        _AUTHORS_TERMS.format("It is TCFC, from Wu, Wang and Liu 2020."),
        "formal",
        (_authors("formal", "5f492718bf6c21ac4f99581a6a55e019d5a0a8b1"),),
        _authors("formal_test", "1dac45eb967ccd8bac4256dcbb5cfad883d63e96"),
    ),
    "dialogue": Dataset(
        _AUTHORS_TERMS.format("It is TCFC's informal dialogues, from Wu, Wang and Liu 2020."),
        "informal",
        (_authors("dialogue", "6e86030ab5c14532e71f2e2e203fab3b9089db75"),),
    ),
    "holmes-books": Dataset(
        "Arthur Conan Doyle, from Project Gutenberg. Public domain in the USA.",
        "holmes",
        (
            _book(
                "A-Study-in-Scarlet",
                244,
                "28ff9b2f49dad721efd60c4d5ba9645fad84f936",
                "5bff1205877115d74a7f16e82ea35150f932638a67718626d30b0410c2be074a",
            ),
            _book(
                "The-Sign-of-the-Four",
                2097,
                "c36c6c7a4e7e5f7b8d17c9b19299e8ff996b414c",
                "940b404710fc5cc8b3e9b4d19f91c12d8b1657f960eda9dea65a049b3ca05220",
            ),
            _book(
                "The-Adventures-of-Sherlock-Holmes",
                1661,
                "7e5dd2703fbf503c004063e96ab7c61262375e5f",
                "2a0ce5568625a304f54fbb6bfdeeadf527a1437254b5f0e06b5a9e233d4784a2",
            ),
            _book(
                "The-Memoirs-of-Sherlock-Holmes",
                834,
                "6a4b3489ac34fb2b01bb5f8e8097134b2e954d5c",
                "ce431578214ff174df0958b0277d9f3fc2c27bd06c6862d51777c2a04a3d752e",
            ),
            _book(
                "The-Hound-of-the-Baskervilles",
                2852,
                "bb11a2bd7e3cda991b7f83936e811a0f472c089c",
                "f128d1476b176d1273da92aa0394dc55ad605995a914c83c3464a52f226f3b46",
            ),
            _book(
                "The-Return-of-Sherlock-Holmes",
                108,
                "723d6d49bca7b22e3b33e68af4df88ea6c12b459",
                "ae6a89aa626af682045e873a3a6d171c706f6fc5c0a0388d1027788aebe4ab5d",
            ),
            _book(
                "The-Valley-of-Fear",
                3289,
                "b3d6c72f411351fae7db81842f9ca72c9312dfc2",
                "2114963ba433a5d3efa0d3b7771e12f4b77d14c951e64eb0c5b35e49d0a3e539",
            ),
        ),
        is_prose=True,
    ),
}


def pulled_folder(name: str) -> Path:
    return home() / "data" / name


def pulled_sentence_files(style: str) -> list[Path]:
    return _present([pulled_folder(name) / SENTENCES for name, data in DATASETS.items() if data.style == style])


def pulled_sentences(style: str) -> list[Sentence]:
    sources = {path: f"{path.parent.name} (data pull)" for path in pulled_sentence_files(style)}
    found = {text: source for path, source in sources.items() for text in path.read_bytes().decode().split("\n")}
    return [Sentence(text, source) for text, source in found.items() if text]


def pulled_dialogues() -> list[Path]:
    return _present([pulled_folder("dialogue") / DIALOGUES])


def pulled_test(style: str) -> Path | None:
    """TCFC's one test file has both formal and informal references."""
    name = "formal" if style == "informal" else style
    test = DATASETS[name].test if name in DATASETS else None
    return next(iter(_present([pulled_folder(name) / test.name])), None) if test else None


def _present(paths: list[Path]) -> list[Path]:
    return [path for path in paths if path.is_file()]
