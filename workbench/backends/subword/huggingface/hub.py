"""Fetch a model's tokenizer files from the Hugging Face Hub: never weights, never code."""

import hashlib
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from workbench.backends.subword.huggingface.files import (
    MAIN_FILES,
    SETTINGS_FILES,
    VOCABULARY_FILES,
)
from workbench.config.families import WELL_KNOWN
from workbench.errors import WorkbenchError, did_you_mean, library_errors
from workbench.paths import write_atomically

_TIMEOUT_SECONDS = 4
_REMEMBERED_SECONDS = 3600


def fetch(name: str) -> Path:
    """The local folder of `HUB_ID[@REVISION]`, which is named after the commit.

    What the Hub said is remembered for an hour, so that a run of commands asks it once.
    """
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import constants

    note = Path(
        constants.HF_ASSETS_CACHE, "tokenizer-workbench", hashlib.sha256(name.encode()).hexdigest()
    )
    with suppress(OSError):
        paths = list(map(Path, note.read_text(encoding="utf-8").splitlines()))
        is_fresh = time.time() - note.stat().st_mtime < _REMEMBERED_SECONDS
        if is_fresh and paths and all(map(Path.is_file, paths)):
            return paths[0].parent
    paths = _ask_the_hub(name)
    if not paths[0].with_name("tokenizer_config.json").is_file() and len(paths) == 1:
        return paths[0].parent  # perhaps only part of a local copy: ask again next time
    with suppress(OSError):  # the cache may be read-only
        note.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(note, "\n".join(map(str, paths)).encode())
    return paths[0].parent


def _ask_the_hub(name: str) -> list[Path]:
    import huggingface_hub as hub

    repo, _, revision = name.partition("@")
    with library_errors(f"hf:{name} can't be fetched"):
        try:
            model = hub.model_info(repo, revision=revision or None, timeout=_TIMEOUT_SECONDS)
        except hub.errors.HFValidationError:
            raise
        except Exception as error:
            return [_cached_or_why_not(repo, revision or None, error)]
        present = {file.rfilename for file in model.siblings or []}
        files = present & (
            {"tokenizer.json"} if "tokenizer.json" in present else set(VOCABULARY_FILES)
        )
        if not files:
            raise WorkbenchError(
                f"hf:{name} has no tokenizer.json, vocab.txt or vocab.json. If it has a "
                "SentencePiece .model or a .tiktoken file, download that and give its path."
            )
        paths = []
        for file in [*sorted(files), *sorted(present & set(SETTINGS_FILES))]:
            path = hub.try_to_load_from_cache(repo, file, revision=revision or None)
            if not isinstance(path, str) or model.sha not in Path(path).parts:
                path = hub.hf_hub_download(repo, file, revision=revision or None)
            paths.append(Path(str(path)))
        return paths


def _cached_or_why_not(repo: str, revision: str | None, error: Any) -> Path:
    from huggingface_hub import errors, try_to_load_from_cache

    for file in MAIN_FILES:
        if isinstance(path := try_to_load_from_cache(repo, file, revision=revision), str):
            return Path(path)
    sign_in = "sign in with `hf auth login` or set HF_TOKEN"
    if isinstance(error, errors.GatedRepoError):
        why = f"is gated. Accept its terms at huggingface.co/{repo}, then {sign_in}."
    elif isinstance(error, errors.RevisionNotFoundError):
        why = f'has no revision "{revision}". Give a branch, a tag or a commit.'
    elif isinstance(error, errors.HfHubHTTPError) and error.response.status_code in (401, 403, 404):
        nearest = did_you_mean(repo, set(WELL_KNOWN) - {repo})
        why = f"is not on the Hub, or not open to you.{nearest} For a private model, {sign_in}."
    else:
        why = (
            f"is not on this machine, and huggingface.co can't be reached ({type(error).__name__})."
            " Check the network, or give the path of its tokenizer.json."
        )
    raise WorkbenchError(f"hf:{repo} {why}") from error
