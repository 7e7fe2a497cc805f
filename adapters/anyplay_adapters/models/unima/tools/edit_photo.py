"""The changes to a picture that need no model."""

import asyncio
from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct
from PIL import Image, ImageEnhance, ImageFilter, ImageOps

from anyplay_adapters.models.unima import roles
from anyplay_adapters.models.unima.context import Context
from anyplay_adapters.models.unima.drawing import painting
from anyplay_adapters.models.unima.drawing.scene import (
    Colour,
    Name,
    Place,
    Scene,
    Size,
    Thing,
    direction,
)
from anyplay_adapters.models.unima.tool import Made, PlanExample, Tool
from anyplay_adapters.protocol import ModelError
from anyplay_sessions.media import images
from anyplay_sessions.parts import Modality
from anyplay_sessions.wording import listed

_LONGEST = 8192
_Side = Annotated[int, Meta(ge=0, le=_LONGEST)]
_Percent = Annotated[int, Meta(ge=1, le=1000)]
_SIZES = {"small": 0.15, "medium": 0.25, "large": 0.45}
_DARKENED = "User: Darken this. [1 image rua.png 640x480]\nYou: [2 image 640x480: the picture after darken]\nRequest: "


class Edit(Struct, frozen=True, tag_field="do", omit_defaults=True, forbid_unknown_fields=True):
    def apply(self, picture: Image.Image) -> Image.Image:
        raise NotImplementedError


class Grey(Edit, frozen=True, tag="grey"):
    def apply(self, picture: Image.Image) -> Image.Image:
        return picture.convert("L").convert("RGB")


class Invert(Edit, frozen=True, tag="invert"):
    def apply(self, picture: Image.Image) -> Image.Image:
        return ImageOps.invert(picture)


class Crop(Edit, frozen=True, tag="crop"):
    """`percent` is of each side that is cut. `box` is left, top, right and bottom in pixels."""

    keep: Literal["left", "right", "top", "bottom", "center", "top left", "top right", "bottom left", "bottom right",
                  "square", "box"]  # fmt: skip
    percent: Annotated[int, Meta(ge=1, le=100)] = 50
    box: Annotated[tuple[int, ...], Meta(max_length=4)] = ()

    def apply(self, picture: Image.Image) -> Image.Image:
        if self.keep == "square":
            return ImageOps.fit(picture, (min(picture.size), min(picture.size)))
        if self.keep == "box" or self.box:
            left, top, right, bottom = (*self.box, 0, 0, 0, 0)[:4]
            box = (max(0, left), max(0, top), min(picture.width, right), min(picture.height, bottom))
            if box[0] >= box[2] or box[1] >= box[3]:
                raise ModelError(f"The box {self.box} holds nothing of the picture.")
            return picture.crop(box)
        across, down = direction(self.keep)
        width, height = (
            max(1, side * self.percent // 100) if way or self.keep == "center" else side
            for side, way in zip(picture.size, (across, down), strict=True)
        )
        left, top = (picture.width - width) * (across + 1) // 2, (picture.height - height) * (down + 1) // 2
        return picture.crop((left, top, left + width, top + height))


class Rotate(Edit, frozen=True, tag="rotate"):
    clockwise: int

    def apply(self, picture: Image.Image) -> Image.Image:
        return picture.rotate(-self.clockwise, Image.Resampling.BICUBIC, expand=True, fillcolor="white")


class Mirror(Edit, frozen=True, tag="mirror"):
    def apply(self, picture: Image.Image) -> Image.Image:
        return ImageOps.mirror(picture)


class FlipVertically(Edit, frozen=True, tag="flip_vertically"):
    def apply(self, picture: Image.Image) -> Image.Image:
        return ImageOps.flip(picture)


class Resize(Edit, frozen=True, tag="resize"):
    width: _Side = 0
    height: _Side = 0
    percent: _Percent = 100

    def apply(self, picture: Image.Image) -> Image.Image:
        scale = self.width / picture.width or self.height / picture.height or self.percent / 100
        size = (
            self.width or max(1, round(picture.width * scale)),
            self.height or max(1, round(picture.height * scale)),
        )
        if max(size) > max(_LONGEST, *picture.size):
            raise ModelError(f"A side can be enlarged to {_LONGEST} pixels at most.")
        return picture.resize(size, Image.Resampling.LANCZOS)


class Brighten(Edit, frozen=True, tag="brighten"):
    percent: _Percent = 30

    def apply(self, picture: Image.Image) -> Image.Image:
        return ImageEnhance.Brightness(picture).enhance(1 + self.percent / 100)


class Darken(Edit, frozen=True, tag="darken"):
    percent: _Percent = 30

    def apply(self, picture: Image.Image) -> Image.Image:
        return ImageEnhance.Brightness(picture).enhance(max(0, 1 - self.percent / 100))


class Blur(Edit, frozen=True, tag="blur"):
    def apply(self, picture: Image.Image) -> Image.Image:
        return picture.filter(ImageFilter.GaussianBlur(max(2, min(picture.size) / 80)))


class Sharpen(Edit, frozen=True, tag="sharpen"):
    def apply(self, picture: Image.Image) -> Image.Image:
        return picture.filter(ImageFilter.UnsharpMask())


class Overlay(Edit, frozen=True, tag="overlay"):
    colour: Colour
    thing: Name
    at: Place
    size: Size = "medium"

    def apply(self, picture: Image.Image) -> Image.Image:
        size = _SIZES[self.size]
        x, y = (
            0.5 + way * (0.47 - size * min(picture.size) / side / 2)
            for way, side in zip(direction(self.at), picture.size, strict=True)
        )
        return painting.paint_on(picture, Scene((Thing(self.thing, self.colour, x, y, size),)))


class Write(Edit, frozen=True, tag="write"):
    text: str
    colour: Colour
    at: Place

    def apply(self, picture: Image.Image) -> Image.Image:
        across, down = direction(self.at)
        x, y = 0.5 + 0.25 * across, 0.5 + 0.4 * down
        under = picture.resize((1, 1), box=(0, (y - 0.09) * picture.height, picture.width, (y + 0.09) * picture.height))
        ground = "#" + under.tobytes().hex()  # decides between black and white letters
        return painting.paint_on(picture, Scene((Thing(f"'{self.text}'", self.colour, x, y, 0.24),), ground))


AnyEdit = (Grey | Invert | Crop | Rotate | Mirror | FlipVertically | Resize | Brighten | Darken | Blur | Sharpen
           | Overlay | Write)  # fmt: skip


def edited(picture: Image.Image, edits: Sequence[Edit]) -> Image.Image:
    for edit in edits:
        picture = edit.apply(picture)
    return picture


def named(edits: Sequence[Edit]) -> str:
    return listed(str(edit.__struct_config__.tag).replace("_", " ") for edit in edits)


class EditPhoto(Tool, frozen=True, tag="edit_photo"):
    media: int
    edits: Annotated[list[AnyEdit], Meta(min_length=1, max_length=8)]

    about = "changes a photo: grey, crop, rotate, mirror, resize, brighten, blur, or words, a shape or an icon on it"
    gives = takes = (Modality.IMAGE,)
    plans = (
        PlanExample(
            "User: Where is this? [1 image rua.png 640x480]\nYou: In a street.\nRequest: Põe um sol no canto.",
            {"the photo with a sun on it": "edit_photo"},
            "Portuguese",
            inspect=False,
        ),
        PlanExample(
            "User: Blur this. [1 image me.jpg 900x600]\nYou: [2 image 900x600 by edit_photo: the picture after blur]\n"
            "Request: Then turn it over.",
            {"the photo, turned over": "edit_photo"},
            inspect=False,
        ),
    )
    usage = (
        "changes an image: the latest, unless another is named. Give only the edits that the Request asks for. "
        "`do` is grey (black and white), invert (a negative), crop(keep: left, top, center, square…, percent?), "
        "rotate(clockwise), mirror (left to right), flip_vertically, resize(width?, height?, percent?), "
        "brighten (lighter), darken, blur, sharpen, overlay(colour, thing, at) or write(text, colour, at)"
    )
    examples = {
        "Request: Take the colour out and keep the left third. [1 image me.jpg 900x600]": (
            '{"media":1,"edits":[{"do":"grey"},{"do":"crop","keep":"left","percent":33}]}'
        ),
        f"{_DARKENED}Agora põe um sol no canto inferior esquerdo.": (
            '{"media":2,"edits":[{"do":"overlay","colour":"none","thing":"sun","at":"bottom left"}]}'
        ),
        f"{_DARKENED}Go back to the original, and give it a quarter turn to the left.": (
            '{"media":1,"edits":[{"do":"rotate","clockwise":-90}]}'
        ),
        "Request: Caption it Sold, in gold. [1 image a.png 800x800]": (
            '{"media":1,"edits":[{"do":"write","text":"Sold","colour":"gold","at":"bottom"}]}'
        ),
        f"{_DARKENED}Make it 320 pixels high.": '{"media":2,"edits":[{"do":"resize","height":320}]}',
    }

    @classmethod
    def applies(cls, context: Context) -> bool:
        """A small planner would take it for every change to its own drawings, so `draw` has the same edits."""
        photos = [item for item in context.media if item.modality is Modality.IMAGE and not item.record]
        return bool(photos or context.options.image or not context.small_planner)

    def summary(self) -> str:
        return f"the picture after {named(self.edits)}"

    async def run(self, context: Context) -> Made:
        source = await context.file(self.media)
        original, path = (
            await context.path(self.media),
            context.new_path(f"edited.{'jpg' if source.format == 'jpg' else 'png'}"),
        )

        def write() -> list[str]:
            edited(images.upright(original), self.edits).save(path, quality=95, subsampling=0)
            return painting.undrawable(edit.thing for edit in self.edits if isinstance(edit, Overlay))

        unknown = await asyncio.to_thread(write)
        lack = f"I have no pictogram of “{listed(unknown, 'or')}”, so a label stands in. {roles.remedy('image_edit')}"
        return Made(path, Modality.IMAGE, "photo editor", shortfall=lack if unknown else "")
