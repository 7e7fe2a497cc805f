"""Pages and text of PDF files."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import pypdfium2
from PIL import Image

from anyplay_sessions.media import limits

_PDFIUM = threading.Lock()  # PDFium is not thread-safe, even across documents


@contextmanager
def _open(path: Path) -> Iterator[pypdfium2.PdfDocument]:
    with _PDFIUM, closing(pypdfium2.PdfDocument(path)) as document:
        yield document


def page_count(path: Path) -> int:
    try:
        with _open(path) as document:
            document[0].get_size()
            return len(document)
    except pypdfium2.PdfiumError as error:
        if "password" in str(error).lower():
            raise limits.Refused("is protected by a password. Save a copy without one.") from error
        raise limits.damaged("its pages cannot be read") from error


def page_picture(path: Path, number: int, within: tuple[int, int]) -> Image.Image:
    with _open(path) as document:
        page = document[number]
        width, height = page.get_size()
        with closing(page.render(scale=min(within[0] / width, within[1] / height))) as bitmap:
            picture: Image.Image = bitmap.to_pil().convert("RGB")
        return picture


def page_texts(path: Path) -> list[str]:
    with _open(path) as document:
        return [page.get_textpage().get_text_bounded().replace("\r\n", "\n").strip() for page in document]
