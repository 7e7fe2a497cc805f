"""The attachments of UniMA's benchmark dialogues, and the checks of a reply. They look at files, never at plans."""

import re
import tempfile
import wave
from pathlib import Path

import numpy as np
import trimesh
from PIL import Image, ImageColor, ImageDraw, ImageOps
from scipy import ndimage

from anyplay_adapters.models.unima import sandbox
from anyplay_adapters.runtime.calls import chat_message
from anyplay_sessions.media import documents, images, video
from anyplay_sessions.parts import Code, Media, Text, modality_of

_TEXTS = {
    "sales.csv": "region,month,units\nNorth,Jan,120\nSouth,Jan,95\nWest,Jan,210\n"
    "North,Feb,160\nSouth,Feb,243\nWest,Feb,185\n",
    "scores.csv": "student,score\nAda,91\nTom,48\nInes,77\nWei,62\nRaj,85\nMia,72\n",
    "memo.txt": "To all tenants\n\nThe lifts will be serviced on 2 March. The fire inspection is on 14 March.\n"
    "For questions on the inspection call Mr Okafor. For the lifts, call Ms Lindqvist.\n",
    "area.py": "def rectangle_area(w, h):\n    return w + h\n",
}  # fmt: skip
_PHOTOS = {"cat.png": "chelsea", "rocket.png": "rocket", "astronaut.png": "astronaut"}
_VOICEMAIL = "Hello, it is me. Please bring an umbrella. We are meeting at the station at six."
_TURNS = {
    "mirror": ImageOps.mirror,
    "half_turn": lambda p: p.rotate(180),
    "clockwise": lambda p: p.rotate(-90, expand=True),
}


def _shape(kind, colour, left=100):
    picture = Image.new("RGB", (384, 384), "white")
    getattr(ImageDraw.Draw(picture), kind)((left, 120, left + 140, 260), fill=colour)
    return picture


async def attachment(folder, name, models):
    """The file of that name, which is made on first use."""
    path = folder / name
    if path.exists():
        return path
    if name in _TEXTS:
        path.write_text(_TEXTS[name])
    elif name in _PHOTOS:
        import skimage.data

        Image.fromarray(getattr(skimage.data, _PHOTOS[name])()).save(path)
    elif name == "tone.wav":
        with wave.open(str(path), "wb") as file:
            file.setparams((1, 2, 16000, 0, "NONE", ""))
            file.writeframes((9000 * np.sin(np.arange(96000) * 0.17)).astype(np.int16).tobytes())
    elif name == "voicemail.wav":
        made = await models.make("piper:en_US-ljspeech-medium", chat_message("user", _VOICEMAIL), "audio", 0)
        path.write_bytes(Path(made.outputs[0].path).read_bytes())
    elif name == "clip.mp4":
        video.write((_shape("ellipse", "red", 10 + 5 * step) for step in range(48)), path, 12)
    else:
        {"red-disc.png": _shape("ellipse", "red"), "blue-square.png": _shape("rectangle", "blue")}[name].save(path)
    return path


def _near(picture, colour, within=40):
    return np.abs(np.asarray(picture, int) - ImageColor.getrgb(colour)).max(axis=2) < within


def _regions(mask):
    labels, _ = ndimage.label(mask)
    return int((np.bincount(labels.ravel())[1:] > mask.size / 1000).sum())


def blobs(picture, colour):
    return _regions(_near(picture, colour))


def _foreground(picture, within=40):
    return ~_near(picture, "#{:02x}{:02x}{:02x}".format(*picture.getpixel((0, 0))), within)


def _centres(picture, colours):
    """As shares of the height and the width. "other" is all that has neither the ground's nor a named colour."""
    named = {colour: _near(picture, colour) for colour in colours if colour != "other"}
    named["other"] = _foreground(picture) & ~ndimage.binary_dilation(np.any(list(named.values()), axis=0), iterations=3)
    if not all(named[colour].mean() > 0.0005 for colour in colours):
        return None
    return np.array([np.argwhere(named[colour]).mean(axis=0) / named[colour].shape for colour in colours])


def _in_order(picture, colours, axis):
    centres = _centres(picture, colours)
    return centres is not None and bool((np.diff(centres[:, axis]) > 0.05).all())


def _grid(picture, size):
    rows, columns = np.nonzero(_foreground(picture))
    cells = picture.crop((columns.min(), rows.min(), columns.max(), rows.max())).resize((size, size), Image.NEAREST)
    marks = np.select([_near(cells, "red"), _near(cells, "green"), _near(cells, "white")], ["r", "g", "."], "?")
    return ["".join(row) for row in marks]


def _sharpness(picture):
    return np.abs(np.diff(np.asarray(picture.convert("L"), int), axis=1)).max()


def _picture_holds(picture, test, wanted, folder):
    pixels = np.asarray(picture, int)
    match test:
        case "count":
            return all(blobs(picture, colour) == number for colour, number in wanted.items())
        case "things":  # a pictogram's pale parts belong to it
            return _regions(ndimage.binary_dilation(_foreground(picture, 10), iterations=6)) == wanted
        case "left" | "above":
            return _in_order(picture, wanted, int(test == "left"))
        case "inside":
            inner, outer = (_near(picture, colour) for colour in wanted)
            return inner.any() and ndimage.binary_fill_holes(outer)[inner].all()
        case "at":
            if (centres := _centres(picture, wanted[:1])) is None:
                return False
            down, across = (int(3 * share) for share in centres[0])
            return [("left", "middle", "right")[across], ("top", "middle", "bottom")[down]] == wanted[1:]
        case "background":
            return _near(picture, wanted)[0, 0]
        case "grid":
            return _grid(picture, len(wanted)) == wanted
        case "grey":
            return np.ptp(pixels, axis=2).max() < 4
        case "size":
            return list(picture.size) == wanted
        case "width":
            return picture.width == wanted
        case "brighter":
            return pixels.mean() > 1.05 * np.asarray(images.upright(folder / wanted)).mean()
        case "blurred":
            original = images.upright(folder / wanted)
            alike = picture.size == original.size and np.abs(pixels - np.asarray(original)).mean() < 15
            return alike and _sharpness(picture) < _sharpness(original) / 2
    expected = _TURNS[wanted[1]](images.upright(folder / wanted[0])).convert("L")
    return expected.size == picture.size and np.abs(np.asarray(picture.convert("L"), int) - expected).mean() < 3


def _mesh_holds(path, test, wanted):
    solids = list(trimesh.load_scene(path).geometry.values())
    heights = {tuple(solid.visual.main_color[:3]): solid.bounds[:, 1].mean() for solid in solids}
    if test == "solids":
        return sum(solid.body_count for solid in solids) == wanted
    found = [heights.get(ImageColor.getrgb(colour)) for colour in wanted]
    return None not in found and (test == "colours" or found[0] > found[1])


def _matches(pattern, text):
    return bool(re.search(pattern, text, re.IGNORECASE | re.DOTALL))


async def _holds(part, test, wanted, reader, files, folder):
    if isinstance(part, Code):
        result = await sandbox.run(f"{part.text}\nprint()\nprint({wanted[0]})", Path(tempfile.mkdtemp(dir=folder)))
        return result.output.rpartition("\n")[2] == str(wanted[1])
    path = files.path(part.file)
    match part.modality, test:
        case _, "seconds":
            return abs(part.facts.seconds - wanted) < 0.2
        case _, "longer":
            return part.facts.seconds > wanted
        case _, "format":
            return part.format == wanted
        case "audio", "says":
            return _matches(wanted, await reader.transcript(path))
        case "document", "says":
            return _matches(wanted, documents.as_text(path))
        case "video", "moves":
            frames = video.sample(path, part.facts.seconds, 3, (512, 512))
            first, last = (_centres(frames[at].picture, wanted[:1]) for at in (0, -1))
            sign = 1 if wanted[1] == "right" else -1
            return first is not None and last is not None and sign * (last - first)[0, 1] > 0.1
        case "3d", _:
            return _mesh_holds(path, test, wanted)
    return _picture_holds(images.upright(path), test, wanted, folder)


async def faults(turn, reply, reader, files, folder):
    """How the reply differs from what the turn wants, in outputs, their order, and content."""
    text = "".join(part.text for part in reply.parts if isinstance(part, Text)).strip()
    made = [part for part in reply.parts if isinstance(part, Media | Code)]
    wanted = [next(iter(each.items())) for each in turn.get("out", ())]
    found = [reply.error] if reply.error else []
    if not (text or made) or not _matches(turn.get("text", ""), text):
        found.append(f"the text lacks {turn.get('text', 'words')}")
    if "never" in turn and _matches(turn["never"], text):
        found.append(f"the text has {turn['never']}")
    if (kinds := [modality_of(part).value for part in made]) != [kind for kind, _ in wanted]:
        return [*found, f"the outputs are {kinds}"]
    for part, (kind, checks) in zip(made, wanted, strict=True):
        for test, value in checks.items():
            if not await _holds(part, test, value, reader, files, folder):
                found.append(f"{kind}: not {test} {value}")
    return found
