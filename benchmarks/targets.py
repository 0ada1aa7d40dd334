"""The workbench beside the pipelines in use, each as a whole process."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks import corpus
from benchmarks.measuring import OUT, WORK, Run, peer, workbench

MODELS = {
    "GPT-2": "openai-community/gpt2",
    "BERT": "google-bert/bert-base-uncased",
    "T5": "google-t5/t5-small",
    "SmolLM2": "HuggingFaceTB/SmolLM2-135M-Instruct",
}
Rows = Iterator[dict[str, object]]


def definition(model: str) -> Path:
    """The peers are given this file, which spares them the Hub."""
    from workbench.backends.subword.huggingface.hub import fetch

    return fetch(MODELS[model]) / "tokenizer.json"


def row(
    job: str, ours: Run, against: str, theirs: Run, target: int | None, scale: float = 1
) -> dict[str, object]:
    ratio = f"**{theirs.seconds * scale / ours.seconds:.1f}×**"
    return {
        "job": job,
        "workbench": ours,
        "against": against,
        "theirs": theirs,
        "ratio": ratio,
        "target": f"{target}×" if target else "",
    }


def export(source: Path, spec: str, *more: object, times: int = 3) -> Run:
    return workbench("export", source, "-t", spec, "-o", OUT, *more, times=times)


def _tokenizers_1() -> Path:
    """It can't be installed beside 0.23."""
    folder, uv = WORK / "tokenizers-1", Path(sys.executable).with_name("uv")
    if not folder.is_dir():
        subprocess.run([uv, "venv", "-q", "-p", sys.executable, folder], check=True)
        subprocess.run(
            [
                uv,
                "pip",
                "install",
                "-q",
                "--compile-bytecode",
                "-p",
                folder,
                "tokenizers>=1,<2",
                "datasets",
            ],
            check=True,
        )
    return folder / "bin" / "python"


def subwords() -> Rows:
    source, gpt2, mapped = corpus.documents(100), f"hf:{MODELS['GPT-2']}", "`datasets.map`"
    usual = peer("datasets_map", source, definition("GPT-2"), OUT)
    to_bin = export(source, gpt2, "--format", "bin")
    yield row("100 MB, GPT-2, `bin`", to_bin, mapped, usual, 10)
    fastest = peer("datasets_map", source, definition("GPT-2"), OUT, python=_tokenizers_1())
    yield row("the same", to_bin, f"{mapped} on tokenizers 1.0", fastest, 3)
    bare = peer("bare_loop", source, definition("GPT-2"), OUT)
    yield row("the same", to_bin, "a bare loop on our engine", bare, None)
    for kind in ("parquet", "sqlite"):
        yield row(
            f"100 MB, GPT-2, `{kind}`", export(source, gpt2, "--format", kind), mapped, usual, 8
        )
    for model in ("BERT", "T5"):
        ours = export(source, f"hf:{MODELS[model]}")
        yield row(
            f"100 MB, {model}, `parquet`",
            ours,
            mapped,
            peer("datasets_map", source, definition(model), OUT),
            8,
        )
    source = corpus.sentences(80)
    usual = peer("datasets_map", source, definition("GPT-2"), OUT)
    for kind in ("parquet", "sqlite"):
        yield row(
            f"80 MB of sentences, GPT-2, `{kind}`",
            export(source, gpt2, "--format", kind),
            mapped,
            usual,
            8,
        )


def words() -> Rows:
    source = corpus.of_kind("english", 50)
    ours = export(source, "spacy:en", times=1)
    yield row(
        "50 MB, `spacy:en`", ours, "`nlp.pipe` into `DocBin`", peer("spacy_docbin", source, OUT), 4
    )
    large = export(corpus.repeated(500), "spacy:en", times=1)
    yield dict.fromkeys(row("", ours, "", ours, 0), "") | {
        "job": "500 MB, `spacy:en`",
        "workbench": large,
        "target": "1 GiB",
    }
    source = corpus.documents(100)
    theirs = peer("tfds_py_function", source, OUT, python=Path(".venv-tf/bin/python").absolute())
    for spec in ("tfds", "whitespace"):
        yield row(
            f"100 MB, `{spec}`", export(source, spec), "TFDS through `tf.py_function`", theirs, 10
        )


def compare() -> Rows:
    specs = [part for model in MODELS.values() for part in ("-t", f"hf:{model}")]
    theirs = peer("plain_compare", corpus.documents(10), *map(definition, MODELS))
    for megabytes, target in ((10, 3), (100, 10)):
        ours = workbench("compare", corpus.documents(megabytes), *specs, "--json", times=3)
        against = "a plain script on 10 MB" + ", by rate" * (megabytes > 10)
        yield row(f"compare four, {megabytes} MB", ours, against, theirs, target, megabytes / 10)


def chat() -> Rows:
    source, model = corpus.conversations(100), MODELS["SmolLM2"]
    theirs = peer("chat_map", source, model, OUT)
    yield row(
        "100 MB of conversations",
        export(source, f"hf:{model}", "--chat"),
        "`apply_chat_template`",
        theirs,
        5,
    )
