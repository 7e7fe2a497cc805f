"""Asks the render child for pictures of meshes."""

import asyncio
import base64
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from PIL import Image

from anyplay_sessions.children import Child, ChildEnded
from anyplay_sessions.errors import AnyplayError
from anyplay_sessions.parts import Media
from anyplay_sessions.store.files import MediaFiles

_PATIENCE_SECONDS = 180
_NO_OPENGL = (
    "3D needs OpenGL, which could not be started. On Debian or Ubuntu, install libgl1-mesa-dri and "
    "libegl-mesa0, then restart Anyplay. The file can still be saved and sent."
)


@dataclass(frozen=True)
class View:
    """Where the camera stands, in degrees, and how the mesh is drawn."""

    azimuth: float = 35.0
    elevation: float = 22.0
    zoom: float = 1.0
    wireframe: bool = False


class MeshRenderer:
    """Draws meshes, one picture at a time, in a process that starts on first use."""

    def __init__(self, files: MediaFiles) -> None:
        self._files = files
        self._child: Child | None = None
        self._lock = asyncio.Lock()
        self._ready = False
        self._unavailable = False
        self._unanswered = 0

    async def draw(self, media: Media, view: View, size: tuple[int, int], background: str) -> Image.Image:
        companions = {name: str(self._files.path(file)) for name, file in media.companions}
        return await self.draw_file(self._files.existing(media.file), companions, view, size, background)

    async def draw_file(
        self, path: Path, companions: dict[str, str], view: View, size: tuple[int, int], background: str
    ) -> Image.Image:
        mesh = {"path": str(path), "companions": companions}
        async with self._lock:
            answer = await self._ask({**mesh, "view": asdict(view), "size": size, "background": background})
        if "error" in answer:
            raise AnyplayError(f"The mesh cannot be drawn: {answer['error']}")
        return Image.frombytes("RGB", tuple(answer["size"]), base64.b64decode(answer["rgb"]))

    async def close(self) -> None:
        if self._child:
            await self._child.kill()

    async def _ask(self, request: dict[str, Any]) -> dict[str, Any]:
        if self._unavailable:
            raise AnyplayError(_NO_OPENGL)
        if self._child is None or not self._child.alive:
            self._child = await Child.start("anyplay_sessions.media.render_child")
            self._ready, self._unanswered = False, 0
        self._child.send(request)
        self._unanswered += 1
        answer: dict[str, Any] = {}
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                while self._unanswered:  # a cancelled request is still answered, ahead of this one
                    answer = await self._child.receive()
                    self._ready = True
                    self._unanswered -= "ready" not in answer
        except ChildEnded as ended:
            self._unavailable = not self._ready
            raise AnyplayError(_NO_OPENGL if self._unavailable else f"The 3D renderer {ended}.") from ended
        except TimeoutError as error:
            await self._child.kill()
            raise AnyplayError("Drawing this file takes too long. Simplify it.") from error
        return answer
