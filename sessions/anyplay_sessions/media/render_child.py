"""The process that draws meshes. It is apart because VTK crashes where OpenGL is missing."""

import base64
import math
from collections import OrderedDict
from pathlib import Path
from typing import Any

import numpy as np
import pyvista

from anyplay_sessions import wire
from anyplay_sessions.media import meshes

_KEPT_SCENES = 6
_PLAIN = "#9db4d6"
_VIEW_ANGLE = 30


class _Scene:
    def __init__(self, plotter: Any, path: str, companions: dict[str, str]) -> None:
        shapes = meshes.load(Path(path), {name: Path(file) for name, file in companions.items()})
        vertices = np.concatenate([shape.vertices for shape in shapes])
        centre = (vertices.min(axis=0) + vertices.max(axis=0)) / 2
        radius = float(np.linalg.norm(vertices - centre, axis=1).max()) or 1.0
        self.actors = [_add(plotter, shape, (shape.vertices - centre) / radius) for shape in shapes]
        # glTF and OBJ files have Y up; scanners and CAD programs, which write the others, have Z up.
        self.y_up = path.endswith((".glb", ".gltf", ".obj"))


def _add(plotter: Any, shape: Any, vertices: Any) -> Any:
    faces = np.asarray(getattr(shape, "faces", ()))
    if len(faces):
        data = pyvista.PolyData.from_regular_faces(vertices, faces)
        look = {"ambient": 0.15, "specular": 0.1}
    else:
        data = pyvista.PolyData(vertices)
        look = {"point_size": 3, "lighting": False}
    return plotter.add_mesh(data, render=False, reset_camera=False, **look, **_colouring(shape, data))


def _colouring(shape: Any, data: Any) -> dict[str, Any]:
    visual = shape.visual
    if visual.kind == "texture":
        material = visual.material
        picture = getattr(material, "baseColorTexture", None) or getattr(material, "image", None)
        if picture is not None and visual.uv is not None and len(visual.uv) == data.n_points:
            data.active_texture_coordinates = np.asarray(visual.uv[:, :2], dtype=np.float32)
            return {"texture": pyvista.Texture(np.array(picture.convert("RGB"))), "color": "white"}
        return {"color": [int(channel) for channel in material.main_color[:3]]}
    if visual.kind == "face" and len(visual.face_colors) == data.n_cells:
        return {"scalars": np.asarray(visual.face_colors)[:, :3], "rgb": True, "preference": "cell"}
    if visual.kind == "vertex" and len(visual.vertex_colors) == data.n_points:
        return {"scalars": np.asarray(visual.vertex_colors)[:, :3], "rgb": True, "preference": "point"}
    return {"color": _PLAIN}


class _Renderer:
    def __init__(self) -> None:
        self._plotter = pyvista.Plotter(off_screen=True)
        self._plotter.disable_anti_aliasing()
        self._plotter.show(auto_close=False)
        self._scenes: OrderedDict[str, _Scene] = OrderedDict()

    def draw(self, request: dict[str, Any]) -> dict[str, Any]:
        plotter, view = self._plotter, request["view"]
        scene = self._scene(request["path"], request["companions"])
        for other in self._scenes.values():
            for actor in other.actors:
                actor.visibility = other is scene
                actor.prop.style = "wireframe" if view["wireframe"] else "surface"
        around, above = math.radians(view["azimuth"]), math.radians(view["elevation"])
        side, front, up = math.sin(around) * math.cos(above), math.cos(around) * math.cos(above), math.sin(above)
        direction = np.array((side, up, front) if scene.y_up else (side, -front, up))
        distance = 1.05 / math.sin(math.radians(_VIEW_ANGLE / 2))
        plotter.window_size = request["size"]
        plotter.set_background(request["background"])
        plotter.camera_position = [direction * distance, (0, 0, 0), (0, 1, 0) if scene.y_up else (0, 0, 1)]
        plotter.camera.view_angle = _VIEW_ANGLE / view["zoom"]
        plotter.camera.clipping_range = (distance - 1.1, distance + 1.1)
        plotter.render()
        pixels = np.ascontiguousarray(plotter.screenshot(return_img=True)[:, :, :3])
        return {"size": [pixels.shape[1], pixels.shape[0]], "rgb": base64.b64encode(pixels.data).decode()}

    def _scene(self, path: str, companions: dict[str, str]) -> _Scene:
        key = f"{path}{companions}"
        if key not in self._scenes:
            self._scenes[key] = _Scene(self._plotter, path, companions)
        self._scenes.move_to_end(key)
        if len(self._scenes) > _KEPT_SCENES:
            self._plotter.remove_actor(self._scenes.popitem(last=False)[1].actors, render=False)
        return self._scenes[key]


def main() -> None:
    parent = wire.Parent()
    renderer = _Renderer()
    parent.send({"ready": True})
    while True:
        request = parent.receive()
        try:
            parent.send(renderer.draw(request))
        except Exception as error:
            parent.send({"error": str(error) or type(error).__name__})


if __name__ == "__main__":
    main()
