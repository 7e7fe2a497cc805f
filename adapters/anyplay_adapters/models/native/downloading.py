"""Downloads a component from the first of its sources that has it: a Hugging Face repository or a plain URL."""

import hashlib
from functools import partial
from pathlib import PurePosixPath

import httpx2
from filelock import FileLock, Timeout

from anyplay_adapters.machine import hub
from anyplay_adapters.models.native.components import Component, ComponentState, DownloadSource
from anyplay_adapters.protocol import Emit, ModelError, Progress

_UNCOMPRESSED = {"Accept-Encoding": "identity"}  # offsets must count the file's own bytes
_TIMEOUT = 60


def download(state: ComponentState, emit: Emit) -> None:
    """The caller has the user's consent."""
    component, refusals = state.component, []
    for source in state.sources:
        try:
            if source.is_url:
                return _from_url(component, source, emit)
            pick = partial(_pick, component, source)
            return hub.fetch(source.address, "main", emit, pick, agreed=True, title=f"the {component.title}")
        except hub.Refused as error:  # after any other failure, what has arrived is kept for the next try
            refusals.append(error)
    raise refusals[0]


def _pick(component: Component, source: DownloadSource, names: list[str]) -> list[str]:
    inside = PurePosixPath(source.inside)
    offered = [str(path.relative_to(inside)) for path in map(PurePosixPath, names) if path.is_relative_to(inside)]
    if not (picked := component.layout.pick(offered) if component.layout else offered):
        raise hub.Refused(f"{source} lacks {component.holds}. Point `{component.option}` at the {component.title}.")
    return [str(inside / name) for name in picked]


def _from_url(component: Component, source: DownloadSource, emit: Emit) -> None:
    """The Hub's client takes no other address. A broken transfer is resumed, unless the file has changed since."""
    url, target = source.address, source.cached()
    assert target
    emit(Progress(f"Looking up {url}"))
    with hub.explained(url):
        head = httpx2.head(url, headers=_UNCOMPRESSED, follow_redirects=True, timeout=_TIMEOUT).raise_for_status()
        size = int(head.headers.get("Content-Length", 0))  # 0 where the server does not tell it
        version = f"{size} {head.headers.get('ETag')} {head.headers.get('Last-Modified')}"
        unfinished = target.with_name(f"{target.name}.{hashlib.sha256(version.encode()).hexdigest()[:8]}.partial")
        try:
            lock = FileLock(target.with_name(f"{target.name}.lock")).acquire(blocking=False)
        except Timeout as error:
            raise ModelError(f"Another download is writing {target}. Try again when it has ended.") from error
        with lock:
            if target.exists():
                return
            for stale in set(target.parent.glob("*.partial")) - {unfinished}:
                stale.unlink()
            unfinished.touch()
            start = unfinished.stat().st_size if unfinished.stat().st_size < size else 0
            hub.require_room(target.parent, size - start)
            headers = _UNCOMPRESSED | ({"Range": f"bytes={start}-"} if start else {})
            with httpx2.stream("GET", url, headers=headers, follow_redirects=True, timeout=_TIMEOUT) as response:
                resumed = response.raise_for_status().status_code == httpx2.codes.PARTIAL_CONTENT
                with unfinished.open("ab" if resumed else "wb") as file:
                    for block in response.iter_bytes():
                        file.write(block)
                        emit(hub.progress(f"the {component.title}", file.tell(), size or component.size))
            if size and unfinished.stat().st_size != size:
                raise OSError(f"{unfinished.stat().st_size:,} bytes came in place of {size:,}")
            unfinished.replace(target)
