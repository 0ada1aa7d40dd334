"""Real text that does not repeat, from Debian's documentation, dictionaries and fortunes."""

import gzip
import html
import random
import re
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from itertools import count, islice
from pathlib import Path

import orjson

from benchmarks.measuring import WORK

PACKAGES = [
    *["dict-gcide", "dict-wn", "dict-foldoc", "linux-doc-6.1", "python3.11-doc", "debian-handbook"],
    *["fortunes", "fortunes-de", "fortunes-es", "fortunes-ru", "fortunes-zh"],
]
MB = 1_000_000


def made_once(pattern: str) -> Callable[[Callable[..., Iterable[bytes]]], Callable[..., Path]]:
    """Turn a function that yields a file's lines into one that gives the file."""

    def decorate(lines: Callable[..., Iterable[bytes]]) -> Callable[..., Path]:
        @wraps(lines)
        def path_of(*arguments: object) -> Path:
            path = WORK / pattern.format(*arguments)
            if not path.exists():
                WORK.mkdir(exist_ok=True)
                with path.with_name(f"{path.name}.draft").open("wb") as file:
                    file.writelines(line + b"\n" for line in lines(*arguments))
                Path(file.name).rename(path)
            return path

        return path_of

    return decorate


def _unpacked() -> Path:
    folder = WORK / "debs"
    if not (folder / "root").is_dir():
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run(["apt-get", "download", *PACKAGES], cwd=folder, check=True)
        for package in folder.glob("*.deb"):
            subprocess.run(["dpkg", "-x", package, folder / "root"], check=True)
    return folder / "root" / "usr" / "share"


def _sources() -> Iterator[str]:
    patterns = [
        "dictd/*.dz",
        "doc/linux-doc-6.1/Documentation/**/*.gz",
        "doc/python3.11/html/_sources/**/*.txt",
        "doc/debian-handbook/html/*/*.html",
        "games/fortunes/**/*",
    ]
    for path in (path for pattern in patterns for path in sorted(_unpacked().glob(pattern))):
        if path.is_file() and not path.is_symlink() and path.suffix != ".dat":
            content = path.read_bytes()
            text = (gzip.decompress(content) if path.suffix in (".gz", ".dz") else content).decode(
                errors="ignore"
            )
            if path.suffix == ".html":
                text = html.unescape(re.sub(r"<[^>]*>", "", text.replace("</div>", "\n\n")))
            if "\0" not in text:
                yield text.replace("\n%\n", "\n\n")


def _record(text: str) -> bytes:
    return orjson.dumps({"text": text})


@made_once("all.jsonl")
def _everything() -> Iterable[bytes]:
    seen, documents = set(), []
    for source in _sources():
        document = ""
        for paragraph in re.split(r"\n\s*\n", source):
            if paragraph.strip() and paragraph not in seen:
                seen.add(paragraph)
                document += paragraph + "\n\n"
            if len(document) > 2000:
                documents += [document[n : n + 8000] for n in range(0, len(document), 8000)]
                document = ""
        documents += [document] * bool(document)
    random.Random(0).shuffle(documents)
    return map(_record, documents)


def texts_of(path: Path) -> Iterator[str]:
    with path.open("rb") as file:
        yield from (orjson.loads(line)["text"] for line in file)


def _up_to(megabytes: float, texts: Iterable[str]) -> Iterator[str]:
    size = 0
    for text in texts:
        yield text
        if (size := size + len(text.encode())) >= megabytes * MB:
            return
    sys.exit(f"The corpus has only {size / MB:.0f} MB of this kind of text.")


@made_once("documents-{}.jsonl")
def documents(megabytes: int) -> Iterable[bytes]:
    return map(_record, _up_to(megabytes, texts_of(_everything())))


def _sentences() -> Iterator[str]:
    """Runs of about as many words as a sentence of One Billion Words has."""
    for text in texts_of(_everything()):
        words = text.split()
        yield from (" ".join(words[n : n + 20]) for n in range(0, len(words), 20))


@made_once("sentences-{}.jsonl")
def sentences(megabytes: int) -> Iterable[bytes]:
    return map(_record, _up_to(megabytes, _sentences()))


@made_once("lines-{}.txt")
def lines(megabytes: int) -> Iterable[bytes]:
    """Beyond the corpus's own size, its sentences come round again."""
    own = list(_sentences())
    return map(str.encode, _up_to(megabytes, (line for _ in count() for line in own)))


@made_once("repeated-{}.jsonl")
def repeated(megabytes: int) -> Iterable[bytes]:
    return map(_record, _up_to(megabytes, (t for _ in count() for t in texts_of(_everything()))))


@made_once("{}-{}.jsonl")
def of_kind(kind: str, megabytes: int) -> Iterable[bytes]:
    everything = texts_of(_everything())
    if kind == "code":
        files = sorted(Path(sys.prefix).rglob("*.py"))
        texts: Iterable[str] = (path.read_text(errors="ignore") for path in files)
    elif kind == "cjk":
        texts = (
            t for t in everything if len(re.findall("[\u3040-\u9fff\uac00-\ud7af]", t)) > len(t) / 8
        )
    elif kind == "english":
        texts = filter(str.isascii, everything)
    elif kind == "tiny":
        texts = (word for text in everything for word in text.split())
    else:
        texts = iter(lambda: "".join(_up_to(5, everything)), "")
    return map(_record, _up_to(megabytes, texts))


def scattered(files: int) -> Path:
    """A folder with a sentence in each file."""
    if not (folder := WORK / f"scattered-{files}").is_dir():
        (draft := WORK / "scattering").mkdir(exist_ok=True)
        for number, sentence in enumerate(islice(_sentences(), files)):
            (draft / f"{number}.txt").write_bytes(sentence.encode())
        draft.rename(folder)
    return folder


@made_once("chat-{}.jsonl")
def conversations(megabytes: int) -> Iterable[bytes]:
    for text in _up_to(megabytes, texts_of(_everything())):
        turns = [
            part.strip() for n in range(0, len(text), 500) if (part := text[n : n + 500]).strip()
        ]
        messages = [
            {"role": ["user", "assistant"][n % 2], "content": turn} for n, turn in enumerate(turns)
        ]
        if len(messages) > 1:
            yield orjson.dumps({"messages": messages[: len(messages) // 2 * 2]})
