"""Downloads Hugging Face repositories, finds them in its cache, and says why a download failed."""

import contextlib
import errno
import io
import re
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from anyplay_adapters.protocol import Emit, ModelError, NeedsConsent, Progress
from anyplay_sessions.wording import file_size, shorten

ASK_ABOVE_BYTES = 10_000_000_000
_OPEN_LICENCES = ("apache-2.0", "bsd", "bsd-2-clause", "bsd-3-clause", "cc-by-4.0", "cc-by-sa-4.0", "cc0-1.0", "mit")
_SMALL_FILES = (".json", ".txt", ".jinja", ".model", ".tiktoken")
_VARIANT = re.compile(r"\w+\.(?!safetensors\b|bin\b)")  # as in model.fp32-00001-of-00002.safetensors
_ABANDONED_SECONDS = 600


class Refused(ModelError):
    """A server does not have the files, or will not give them to this user. Another source may."""


def must_ask(size: int, licence: str) -> bool:
    return size > ASK_ABOVE_BYTES or licence.lower() not in _OPEN_LICENCES


def _repository_folder(repository: str) -> Path:
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE, "models--" + repository.replace("/", "--"))


def cached(repository: str, revision: str) -> Path | None:
    """The snapshot's folder, whole or not. Never asks the network."""
    folder = _repository_folder(repository)
    pointer = folder / "refs" / revision
    snapshot = folder / "snapshots" / (pointer.read_text().strip() if pointer.is_file() else revision)
    return snapshot if snapshot.is_dir() else None


def free_disk() -> int:
    """Where downloads go, which may not exist yet."""
    folder = _repository_folder("").absolute()
    return shutil.disk_usage(next(parent for parent in folder.parents if parent.exists())).free


def wanted_files(names: Sequence[str], *, with_code: bool = False) -> list[str]:
    """Settings and one copy of the weights. Repositories often hold the same weights in several formats."""
    top = [name for name in names if "/" not in name or name.startswith("additional_chat_templates/")]
    plain = [name for name in top if not _VARIANT.match(name)]
    weights = [name for name in plain if name.startswith("model") and name.endswith(".safetensors")]
    weights = weights or [name for name in plain if name.startswith("pytorch_model") and name.endswith(".bin")]
    if not weights:
        return []
    small = (*_SMALL_FILES, ".py") if with_code else _SMALL_FILES
    # Weights come last, so that a snapshot with all its weights is whole.
    return [name for name in top if PurePosixPath(name).suffix in small] + weights


def fetch(
    repository: str,
    revision: str,
    emit: Emit,
    pick: Callable[[list[str]], list[str]] = wanted_files,
    *,
    agreed: bool,
    folder: str | None = None,
    title: str = "",
) -> None:
    """Downloads, in order, the files that `pick` chooses among those in `folder`. Progress calls them `title`."""
    import huggingface_hub as hub

    emit(Progress(f"Looking up {repository}"))
    with explained(repository):
        api = hub.HfApi()
        info = api.model_info(repository, revision=revision, timeout=30)
        listing = api.list_repo_tree(repository, folder, recursive=True, revision=revision)
        sizes = {entry.path: entry.size for entry in listing if hasattr(entry, "size")}
        if not (picked := pick(list(sizes))):
            raise Refused(
                f"{repository} has no weights of this kind. Check the id; serve GGUF files with llama.cpp as openai:."
            )
        snapshot = cached(repository, info.sha or revision)
        names = [name for name in picked if not (snapshot and (snapshot / name).exists())]
        total = sum(sizes[name] for name in names)
        licence = str(getattr(info.card_data, "license", None) or "not stated")
        if not agreed and must_ask(total, licence):
            raise NeedsConsent(f"{repository} is a download of {file_size(total)}. Its licence: {licence}.")
        _remove_abandoned(repository)
        require_room(_repository_folder(repository), total)
        done = 0
        for name in names or picked[:1]:  # any download records which commit the revision means
            bar = _progress_bar(emit, title or repository, done, total)
            hub.hf_hub_download(repository, name, revision=revision, tqdm_class=bar)
            done += sizes[name]


def require_room(folder: Path, size: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if size > (free := shutil.disk_usage(folder).free):
        raise OSError(errno.ENOSPC, f"it needs {file_size(size)}, and the disk has {file_size(free)} free")


@contextlib.contextmanager
def explained(source: str) -> Iterator[None]:
    """Turns a failed download into a `ModelError` that names its cause and the remedy."""
    import httpx2
    from huggingface_hub import errors

    try:
        yield
    except (OSError, httpx2.HTTPError) as error:
        # The Hub's client reports most failed look-ups as a file that its cache lacks.
        cause = error.__cause__ or error if isinstance(error, errors.LocalEntryNotFoundError) else error
        detail, remedy = shorten(str(cause), 160), "Check the connection, or name a local copy."
        if isinstance(cause, errors.GatedRepoError):
            raise Refused(
                f"{source} is gated. Accept its terms on huggingface.co, then run `hf auth login`."
            ) from error
        if isinstance(cause, errors.HfHubHTTPError | httpx2.HTTPStatusError):
            detail, remedy = f"HTTP {cause.response.status_code}", "The server is busy or down. Try again later."
            if cause.response.status_code < 500 and cause.response.status_code not in (408, 429):
                remedy = "Check the id and the revision; for a private model, run `hf auth login`."
                remedy = remedy if isinstance(cause, errors.HfHubHTTPError) else "Name a local copy."
                raise Refused(f"The server refused {source} ({detail}). {remedy}") from error
        elif isinstance(cause, errors.OfflineModeIsEnabled):
            detail, remedy = "HF_HUB_OFFLINE is set", "Unset it, or name a local copy."
        elif isinstance(cause, OSError) and cause.errno in (errno.ENOSPC, errno.EDQUOT, errno.EACCES, errno.EROFS):
            remedy = "The cache folder must be writable and have room."
        raise ModelError(f"{source} could not be downloaded ({detail}). {remedy}") from error


def progress(title: str, done: float, total: int) -> Progress:
    done = min(done, total)
    return Progress(f"Downloading {title}: {file_size(done)} of {file_size(total)}", round(done / max(total, 1), 3))


def _progress_bar(emit: Emit, title: str, before: int, total: int) -> Any:
    from tqdm import tqdm

    class Bar(tqdm):  # type: ignore[misc]
        """Counts bytes both as written and as received. Otherwise Xet makes two bars, and progress jumps about."""

        received = 0.0

        def __init__(self, *arguments: Any, name: str = "", **keywords: Any) -> None:
            super().__init__(*arguments, **keywords | {"file": io.StringIO(), "disable": False})

        def update(self, n: float = 1) -> None:
            self.n += n
            emit(progress(title, before + max(self.n, self.received), total))

        def update_transfer(self, n: float = 1) -> None:
            self.received += n
            self.update(0)

        set_transfer_postfix_str = tqdm.set_postfix_str

    return Bar


def _remove_abandoned(repository: str) -> None:
    """A killed download leaves a partial file that the hub's client never looks at again."""
    for partial in (_repository_folder(repository) / "blobs").glob("*.incomplete"):
        with contextlib.suppress(OSError):
            if time.time() - partial.stat().st_mtime > _ABANDONED_SECONDS:
                partial.unlink()
