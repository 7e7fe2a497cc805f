"""What can be measured in a sound, a video or a mesh without any model."""

from collections.abc import Mapping, Sequence
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from anyplay_sessions.media import meshes, sound
from anyplay_sessions.wording import count, listed

_RATE = 16000
_FRAME = 1024
_NOTES = ("C", "C♯", "D", "D♯", "E", "F", "F♯", "G", "G♯", "A", "A♯", "B")
_HUES = ((15, "red"), (42, "orange"), (70, "yellow"), (165, "green"), (200, "cyan"), (258, "blue"), (320, "purple"),
         (345, "pink"), (361, "red"))  # fmt: skip


def of_sound(path: Path) -> tuple[str, bool]:
    """A description of the first minutes, and whether the sound could be speech."""
    samples = np.concatenate([np.zeros((0, 1)), *islice(sound.blocks(path, _RATE, 1), 8000)])[:, 0] / 32768
    if not len(samples) or np.abs(samples).max() < 1e-3:
        return "It is silent.", False
    padded = np.pad(samples, (0, -len(samples) % _FRAME)).reshape(-1, _FRAME)
    levels = np.sqrt((padded**2).mean(axis=1))
    loud = padded[levels > levels.max() / 10]
    spectra = np.abs(np.fft.rfft(loud * np.hanning(_FRAME), 8 * _FRAME))[:, 8:] + 1e-9
    flatness = np.median(np.exp(np.log(spectra).mean(axis=1)) / spectra.mean(axis=1))
    pitches = (spectra.argmax(axis=1) + 8) * _RATE / (8 * _FRAME)
    keys = np.round(12 * np.log2(pitches / 440)).astype(int) + 57
    held = [key for key, later in pairwise(keys) if key == later]
    notes = [f"{_NOTES[key % 12]}{key // 12}" for at, key in enumerate(held) if not at or key != held[at - 1]]
    level = f"Its level is {10 * np.log10((loud**2).mean()):.0f} dB below full scale.".replace("-", "")
    steady = np.percentile(levels, 10) > 0.7 * np.percentile(levels, 90)
    if flatness > 0.6:
        return f"It is {'steady ' if steady else ''}noise with no pitch. {level}", not steady
    if len(set(notes)) == 1 and len(held) > 0.8 * len(keys):
        return f"It is a tone of about {np.median(pitches):.0f} Hz, the note {notes[0]}. {level}", False
    strongest = f" Its strongest notes begin {', '.join(notes[:12])}." if notes else ""
    return f"It is a pitched sound that changes over time.{strongest} {level}", True


def of_motion(frames: Sequence[Image.Image]) -> str:
    """Where what differs from the plain background goes, if there is such a background."""
    arrays = [np.asarray(frame.resize((96, 96)), dtype=float) for frame in frames]
    if all(np.abs(later - earlier).max() < 12 for earlier, later in pairwise(arrays)):
        return "The sampled frames are all alike."
    masks = [np.abs(array - np.median(array, axis=(0, 1))).max(axis=2) > 40 for array in (arrays[0], arrays[-1])]
    if not all(0 < mask.mean() < 0.4 for mask in masks):
        return "The picture changes."
    down, right = np.argwhere(masks[1]).mean(axis=0) - np.argwhere(masks[0]).mean(axis=0)
    ways = {"right": right > 8, "left": right < -8, "down": down > 8, "up": down < -8}
    if moves := [way for way, applies in ways.items() if applies]:
        return f"What stands out from the background moves {listed(moves)}."
    growth = masks[1].mean() / masks[0].mean()
    change = "grows." if growth > 1.5 else "shrinks." if growth < 0.67 else "moves in place."
    return "What stands out from the background " + change


def of_mesh(path: Path, companions: Mapping[str, Path]) -> str:
    shapes = meshes.load(path, companions)
    vertices = np.concatenate([shape.vertices for shape in shapes])
    size = " × ".join(f"{side:.3g}" for side in np.ptp(vertices, axis=0))
    colours = listed(dict.fromkeys(filter(None, map(_colour_name, shapes[:20]))))
    facts = [f"It measures {size} units.", f"Its colour is mainly {colours}." if colours else ""]
    surfaces = [shape.copy() for shape in shapes if len(getattr(shape, "faces", ()))]
    if 0 < sum(len(surface.faces) for surface in surfaces) < 500_000:
        for surface in surfaces:
            surface.merge_vertices(merge_tex=True, merge_norm=True)
        closed = all(surface.is_watertight for surface in surfaces)
        bodies = count(sum(surface.body_count for surface in surfaces), "separate part")
        facts.append(f"It has {bodies}, and its surface is {'closed' if closed else 'open'}.")
    return " ".join(filter(None, facts))


def _colour_name(shape: Any) -> str:
    if shape.visual.kind not in ("vertex", "face") or not len(shape.visual.vertex_colors):
        return ""
    pixel = Image.new("RGB", (1, 1), tuple(int(c) for c in np.median(shape.visual.vertex_colors[:, :3], axis=0)))
    hue, saturation, value = np.asarray(pixel.convert("HSV"))[0, 0] / 255
    if saturation < 0.2 or value < 0.15:
        return "white" if value > 0.85 else "grey" if value > 0.2 else "black"
    name = next(name for limit, name in _HUES if hue * 360 < limit)
    return "brown" if name == "orange" and value < 0.65 else name
