"""Real files of every supported kind, drawn and computed on the spot."""

import io
from fractions import Fraction

import av
import docx
import numpy as np
import openpyxl
import pillow_heif
import trimesh
from PIL import Image, ImageDraw

pillow_heif.register_heif_opener()

RED, GREEN, BLUE, YELLOW = (220, 30, 30), (30, 180, 60), (30, 60, 220), (240, 220, 40)
CORNERS = (RED, GREEN, BLUE, YELLOW)
TABLE = [["City", "Price", "Note"], ["Zürich", "1,50 €", "café; “best”"], ["Málaga", "2,25 €", "naïve, olé"]]
AUDIO_CODECS = {
    "wav": "pcm_s16le",
    "mp3": "libmp3lame",
    "flac": "flac",
    "ogg": "vorbis",
    "opus": "libopus",
    "m4a": "aac",
}


def quadrants(width=96, height=64):
    """Red, green, blue and yellow in reading order, so that any turn or flip shows."""
    picture = Image.new("RGB", (2, 2))
    for index, colour in enumerate(CORNERS):
        picture.putpixel((index % 2, index // 2), colour)
    return picture.resize((width, height), Image.Resampling.NEAREST)


def is_upright(picture, tolerance=40):
    picture = picture.convert("RGB")
    found = [picture.getpixel((picture.width * x // 4, picture.height * y // 4)) for y in (1, 3) for x in (1, 3)]
    return np.abs(np.array(found) - np.array(CORNERS)).max() <= tolerance


def image(path, **options):
    quadrants().save(path, **options)
    return path


def disc(path, colour):
    picture = Image.new("RGB", (384, 384), "white")
    ImageDraw.Draw(picture).ellipse((60, 60, 324, 324), fill=colour)
    picture.save(path)
    return path


def tone(seconds, rate, pitch=440):
    return (np.sin(2 * np.pi * pitch * np.arange(int(seconds * rate)) / rate) * 12000).astype(np.int16)


def pitch_of(samples, rate):
    spectrum = np.abs(np.fft.rfft(samples.astype(float)))
    return spectrum.argmax() * rate / len(samples)


def _add_sound(container, codec, rate, layout):
    return container.add_stream(codec, rate=rate, layout=layout, options={"strict": "experimental"})


def _write_sound(container, stream, samples, rate, layout):
    channels = av.AudioLayout(layout).nb_channels
    frame = av.AudioFrame.from_ndarray(np.repeat(samples, channels)[None], format="s16", layout=layout)
    frame.sample_rate, frame.pts, frame.time_base = rate, 0, Fraction(1, rate)
    container.mux(stream.encode(frame))
    container.mux(stream.encode())


def audio(path, seconds=1.0, rate=48000, layout="stereo", samples=None, codec=None):
    with av.open(path, "w") as container:
        stream = _add_sound(container, codec or AUDIO_CODECS[path.suffix[1:]], rate, layout)
        _write_sound(container, stream, tone(seconds, rate) if samples is None else samples, rate, layout)
    return path


def video_frame(number):
    """The quadrants, with a grey patch in the middle whose brightness counts the frames."""
    picture = quadrants(192, 128)
    ImageDraw.Draw(picture).rectangle((80, 48, 112, 80), fill=(20 + 10 * (number % 22),) * 3)
    return picture


def frame_number(grey):
    return round((grey - 20) / 10)


def video(path, codec="h264", frames=20, rotation=0, sound=None, **container_options):
    with av.open(path, "w", options=container_options) as container:
        stream = container.add_stream(codec, rate=10, options={"x265-params": "log-level=none", "crf": "16"})
        stream.width, stream.height = video_frame(0).rotate(-rotation, expand=True).size
        stream.pix_fmt = "yuv420p"
        if rotation:
            stream.set_display_rotation(rotation)
        track = _add_sound(container, sound, 48000, "stereo") if sound else None
        for number in range(frames):
            container.mux(stream.encode(av.VideoFrame.from_image(video_frame(number).rotate(-rotation, expand=True))))
        container.mux(stream.encode())
        if track:
            _write_sound(container, track, tone(frames / 10, 48000), 48000, "stereo")
    return path


def pdf(path, pages=("First page", "Second page", "Third page")):
    numbers = [4 + 2 * index for index in range(len(pages))]
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Count {len(pages)} /Kids [{' '.join(f'{n} 0 R' for n in numbers)}] >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    ]
    for number, text in zip(numbers, pages, strict=True):
        content = f"BT /F1 28 Tf 40 340 Td ({text}) Tj ET"
        objects += [
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 300 420] /Contents {number + 1} 0 R "
            "/Resources << /Font << /F1 3 0 R >> >> >>",
            f"<< /Length {len(content)} >>\nstream\n{content}\nendstream",
        ]
    body, table = "%PDF-1.4\n", ""
    for number, item in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{item}\nendobj\n"
    size = len(objects) + 1
    ending = f"xref\n0 {size}\n0000000000 65535 f \n{table}trailer\n<< /Size {size} /Root 1 0 R >>\n"
    path.write_bytes(f"{body}{ending}startxref\n{len(body)}\n%%EOF\n".encode())
    return path


def word(path):
    document = docx.Document()
    document.add_heading("Prices")
    document.add_paragraph("Coffee in two cities.")
    table = document.add_table(len(TABLE), len(TABLE[0]))
    for row, values in zip(table.rows, TABLE, strict=True):
        for cell, value in zip(row.cells, values, strict=True):
            cell.text = value
    document.save(path)
    return path


def workbook(path):
    book = openpyxl.Workbook()
    for row in TABLE:
        book.active.append(row)
    book.save(path)
    return path


def coloured_box():
    box = trimesh.creation.box((1, 2, 0.6))
    box.visual.vertex_colors = [(*CORNERS[index % 4], 255) for index in range(8)]
    return box


def textured_square():
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], dtype=float)
    png = io.BytesIO()
    quadrants(64, 64).save(png, "PNG")
    material = trimesh.visual.material.SimpleMaterial(image=Image.open(png), diffuse=(255, 255, 255, 255))
    visual = trimesh.visual.TextureVisuals(uv=corners, material=material)
    return trimesh.Trimesh(np.c_[corners, np.zeros(4)], [[0, 1, 2], [0, 2, 3]], visual=visual, process=False)


def mesh(path, shape=None, **options):
    (shape or coloured_box()).export(path, **options)
    return path


def cloud(path):
    points = np.random.default_rng(0).normal(size=(2000, 3))
    trimesh.PointCloud(points, colors=np.tile((*RED, 255), (2000, 1))).export(path)
    return path


def text(path, content, encoding="utf-8"):
    path.write_bytes(content.encode(encoding))
    return path


def one_of_each(folder):
    """A file for each modality but text."""
    return {
        "image": image(folder / "picture.png"),
        "audio": audio(folder / "tone.wav"),
        "video": video(folder / "clip.mp4", sound="aac"),
        "document": pdf(folder / "paper.pdf"),
        "code": text(folder / "greet.py", 'def greet(name):\n    return f"Hello, {name}"\n'),
        "3d": mesh(folder / "box.glb"),
    }
