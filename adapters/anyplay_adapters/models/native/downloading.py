"""Downloads components so that a broken or stopped transfer goes on where it ended, which the Hub's client cannot."""

import hashlib
import shutil
from collections.abc import Callable
from pathlib import Path, PurePosixPath

import httpx2
import huggingface_hub
from filelock import FileLock, Timeout

from anyplay_adapters.machine import hub
from anyplay_adapters.models.native.components import Component, DownloadSource, State
from anyplay_adapters.protocol import Emit, ModelError, Progress
from anyplay_sessions.wording import file_size

_PLAIN = {"Accept-Encoding": "identity"}  # offsets must count the file's own bytes
_PATIENCE = 60


def download(state: State, emit: Emit) -> None:
    """From the first source that has it."""
    component, failures = state.component, []
    for source in state.sources:
        emit(Progress(f"Looking up {source}"))
        try:
            with hub.explained(str(source), f"point `{component.option}` at a copy"):
                (_from_url if source.is_url else _from_hub)(component, source, emit)
        except ModelError as error:
            if not isinstance(error.__cause__, huggingface_hub.errors.HfHubHTTPError | None):
                raise  # a broken transfer is to be resumed, not begun again elsewhere
            failures.append(error)
        else:
            return
    raise failures[0]


def _from_url(component: Component, source: DownloadSource, emit: Emit) -> None:
    head = httpx2.head(source.address, headers=_PLAIN, follow_redirects=True, timeout=_PATIENCE).raise_for_status()
    size, target = int(head.headers.get("Content-Length", 0)), source.cached()
    assert target
    version = f"{size} {head.headers.get('ETag')} {head.headers.get('Last-Modified')}"
    _transfer(source.address, {}, target, size, version, _reporter(component, 0, size or component.size, emit))


def _from_hub(component: Component, source: DownloadSource, emit: Emit) -> None:
    """Into the Hub's own cache, where other programs find it too."""
    api, repository = huggingface_hub.HfApi(), source.address
    commit = api.model_info(repository, timeout=_PATIENCE).sha or "main"
    listing = api.list_repo_tree(repository, recursive=True, revision=commit)
    sizes = {PurePosixPath(entry.path): entry.size for entry in listing if hasattr(entry, "size")}
    inside = PurePosixPath(source.inside)
    offered = [
        str(path.relative_to(inside)) for path in sizes if path.is_relative_to(inside) and ".." not in path.parts
    ]
    picked = [inside / name for name in (component.layout.pick(offered) if component.layout else offered)]
    if not picked:
        raise ModelError(f"{source} lacks {component.holds}. Point `{component.option}` at the {component.title}.")
    folder, token = hub.repository_folder(repository), huggingface_hub.get_token()
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    done, total = 0, sum(sizes[path] for path in picked)
    for path in picked:
        url = huggingface_hub.hf_hub_url(repository, str(path), revision=commit)
        target = folder / "snapshots" / commit / path
        _transfer(url, headers, target, sizes[path], commit, _reporter(component, done, total, emit))
        done += sizes[path]
    (folder / "refs").mkdir(exist_ok=True)
    (folder / "refs" / "main").write_text(commit)


def _reporter(component: Component, before: int, total: int, emit: Emit) -> Callable[[int], None]:
    def report(received: int) -> None:
        label = f"Downloading the {component.title}: {file_size(before + received)} of {file_size(total)}"
        emit(Progress(label, round(min(1, (before + received) / max(total, 1)), 3)))

    return report


def _transfer(
    url: str, headers: dict[str, str], target: Path, size: int, version: str, report: Callable[[int], None]
) -> None:
    """`size` is 0 where the server does not tell it. Only bytes of the same `version` are ever joined."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f"{target.name}.{hashlib.sha256(version.encode()).hexdigest()[:8]}.partial")
    lock = target.with_name(f"{target.name}.lock")
    try:
        with FileLock(lock, blocking=False):
            if target.exists():
                return
            for stale in set(target.parent.glob(f"{target.name}.*.partial")) - {partial}:
                stale.unlink()
            partial.touch()
            start = partial.stat().st_size if partial.stat().st_size <= size else 0
            if size - start > (free := shutil.disk_usage(target.parent).free):
                raise OSError(f"it needs {file_size(size - start)}, and the disk has {file_size(free)} free")
            if start < size or not size:
                _receive(url, headers, partial, start, report)
            if size and partial.stat().st_size != size:
                raise OSError(f"{partial.stat().st_size:,} bytes came in place of {size:,}")
            partial.replace(target)
    except Timeout as error:
        raise ModelError(f"Another download is writing {target}. Try again when it has ended.") from error
    finally:
        if target.exists():  # from then on nobody writes, so nobody needs it
            lock.unlink(missing_ok=True)


def _receive(url: str, headers: dict[str, str], partial: Path, start: int, report: Callable[[int], None]) -> None:
    headers = headers | _PLAIN | ({"Range": f"bytes={start}-"} if start else {})
    with httpx2.stream("GET", url, headers=headers, follow_redirects=True, timeout=_PATIENCE) as response:
        response.raise_for_status()
        with partial.open("ab" if response.status_code == httpx2.codes.PARTIAL_CONTENT else "wb") as file:
            for block in response.iter_bytes():
                file.write(block)
                report(file.tell())
