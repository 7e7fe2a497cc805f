"""Finds and downloads Hugging Face repositories."""

import contextlib
import io
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from anyplay_adapters.protocol import Emit, ModelError, NeedsConsent, Progress
from anyplay_sessions.wording import file_size, shorten

ASK_ABOVE_BYTES = 10_000_000_000
_OPEN_LICENCES = (
    "apache-2.0",
    "bsd",
    "bsd-2-clause",
    "bsd-3-clause",
    "cc-by-4.0",
    "cc-by-sa-4.0",
    "cc0-1.0",
    "mit",
)
_SMALL_FILES = (".json", ".txt", ".jinja", ".model", ".tiktoken")
_ABANDONED_SECONDS = 600


def must_ask(size: int, licence: str) -> bool:
    return size > ASK_ABOVE_BYTES or licence.lower() not in _OPEN_LICENCES


def repository_folder(repository: str) -> Path:
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE, "models--" + repository.replace("/", "--"))


def cached(repository: str, revision: str) -> Path | None:
    """The snapshot's folder, whole or not. Never asks the network."""
    folder = repository_folder(repository)
    pointer = folder / "refs" / revision
    snapshot = folder / "snapshots" / (pointer.read_text().strip() if pointer.is_file() else revision)
    return snapshot if snapshot.is_dir() else None


def wanted_files(names: Sequence[str], *, with_code: bool) -> list[str]:
    """Settings and one copy of the weights. Repositories often hold the same weights in several formats."""
    top = [name for name in names if "/" not in name or name.startswith("additional_chat_templates/")]
    weights = [name for name in top if name.startswith("model") and name.endswith(".safetensors")]
    weights = weights or [name for name in top if name.startswith("pytorch_model") and name.endswith(".bin")]
    if not weights:
        return []
    small = (*_SMALL_FILES, ".py") if with_code else _SMALL_FILES
    # Weights come last, so that a snapshot with all its weights is whole.
    return [name for name in top if PurePosixPath(name).suffix in small] + weights


def download(repository: str, revision: str, emit: Emit, *, agreed: bool, with_code: bool) -> None:
    """A transformers checkpoint."""
    fetch(repository, revision, emit, lambda names: wanted_files(names, with_code=with_code), agreed=agreed)


def fetch(
    repository: str,
    revision: str,
    emit: Emit,
    pick: Callable[[list[str]], list[str]],
    *,
    agreed: bool,
    folder: str | None = None,
) -> None:
    """Downloads, in order, the files that `pick` chooses among those in `folder`."""
    import huggingface_hub as hub

    emit(Progress(f"Looking up {repository}"))
    with explained(repository, "use hf:FOLDER"):
        api = hub.HfApi()
        info = api.model_info(repository, revision=revision, timeout=30)
        listing = api.list_repo_tree(repository, folder, recursive=True, revision=revision)
        sizes = {entry.path: getattr(entry, "size", 0) for entry in listing}
        if not (picked := pick(list(sizes))):
            raise ModelError(
                f"{repository} has no weights of this kind. Check the id; serve GGUF files with llama.cpp as openai:."
            )
        snapshot = cached(repository, info.sha or revision)
        names = [name for name in picked if not (snapshot and (snapshot / name).exists())]
        total = sum(sizes[name] for name in names)
        licence = str(getattr(info.card_data, "license", None) or "not stated")
        if not agreed and must_ask(total, licence):
            raise NeedsConsent(f"{repository} is a download of {file_size(total)}. Its licence: {licence}.")
        _remove_abandoned(repository)
        done = 0
        for name in names or picked[:1]:  # any download records which commit the revision means
            bar = _progress_bar(emit, repository, done, total)
            hub.hf_hub_download(repository, name, revision=revision, tqdm_class=bar)
            done += sizes[name]


@contextlib.contextmanager
def explained(repository: str, other_way: str) -> Iterator[None]:
    """Words a failed download."""
    import httpx2
    import huggingface_hub as hub

    try:
        yield
    except hub.errors.GatedRepoError as error:
        raise ModelError(
            f"{repository} is gated. Accept its terms on huggingface.co, then run `hf auth login`."
        ) from error
    except hub.errors.HfHubHTTPError as error:
        raise ModelError(
            f"huggingface.co refused {repository} (HTTP {error.response.status_code}). "
            "Check the id and the revision; for a private model, run `hf auth login`."
        ) from error
    except (OSError, httpx2.HTTPError) as error:
        raise ModelError(
            f"{repository} could not be downloaded ({shorten(str(error), 160)}). "
            f"Check the connection and the free disk space, or {other_way}."
        ) from error


def _progress_bar(emit: Emit, repository: str, before: int, total: int) -> Any:
    from tqdm import tqdm

    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, *arguments: Any, **keywords: Any) -> None:
            keywords.pop("name", None)
            super().__init__(*arguments, **keywords | {"file": io.StringIO(), "disable": False})

        def update(self, n: float = 1) -> None:
            self.n += n
            done = min(total, before + self.n)
            label = f"Downloading {repository}: {file_size(done)} of {file_size(total)}"
            emit(Progress(label, round(done / max(total, 1), 3)))

    return Bar


def _remove_abandoned(repository: str) -> None:
    """A killed download leaves a partial file that the hub's client never looks at again."""
    for partial in (repository_folder(repository) / "blobs").glob("*.incomplete"):
        with contextlib.suppress(OSError):
            if time.time() - partial.stat().st_mtime > _ABANDONED_SECONDS:
                partial.unlink()
