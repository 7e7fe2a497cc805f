"""Pages and text of PDF files."""

import ctypes
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import pypdfium2
from PIL import Image
from pypdfium2 import raw

from anyplay_sessions.media import limits
from anyplay_sessions.media.blocks import Block, Document, Prose, left_out
from anyplay_sessions.wording import count, numbered

_PDFIUM = threading.Lock()  # PDFium is not thread-safe, even across documents
_BROKEN_WORD = re.compile("[\x02\ufffe]")  # PDFium's marks for a hyphen at the end of a line
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_UNSEEN_FLAGS = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_WITHOUT_OWN_TEXT = (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP)
_PASSWORD_FLAG = 1 << 13
_PAGES_NAMED = 8


@contextmanager
def _open(path: Path) -> Iterator[pypdfium2.PdfDocument]:
    with _PDFIUM, closing(pypdfium2.PdfDocument(path)) as document:
        document.init_forms()  # or what was filled in is not drawn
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


def read(path: Path) -> Document:
    """Each page's text, and then what was filled in or noted on it."""
    blocks: list[Block] = []
    scanned, illegible, pictures = [], [], 0
    with _open(path) as document:
        for number, page in enumerate(document, 1):
            with closing(page):
                text = page.get_textpage().get_text_bounded().replace("\r\n", "\n")
                text, unknown = _CONTROL.subn("\ufffd", _BROKEN_WORD.sub("", text).strip())
                if unknown:
                    illegible.append(number)
                if not text and raw.FPDFPage_CountObjects(page):
                    scanned.append(number)
                else:
                    pictures += sum(1 for _ in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
                if text := "\n".join([text, *_annotations(document, page)]).strip():
                    blocks.append(Prose(text))
        omitted = [f"{_pages(scanned)}, with no text layer"] if scanned else []
        if illegible:
            omitted.append(f"characters that the fonts do not name, on {_pages(illegible)}")
        if document.get_formtype() == raw.FORMTYPE_XFA_FULL:
            omitted.append("its XFA form")
        amounts = {"picture": pictures, "attached file": document.count_attachments()}
    return Document(blocks, left_out(omitted + [count(amount, what) for what, amount in amounts.items() if amount]))


def _pages(numbers: list[int]) -> str:
    if len(numbers) > _PAGES_NAMED:
        return f"{len(numbers):,} pages from page {numbers[0]} on"
    return numbered("page", numbers)


def _annotations(document: pypdfium2.PdfDocument, page: pypdfium2.PdfPage) -> Iterator[str]:
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        try:
            kind = raw.FPDFAnnot_GetSubtype(annotation)
            if raw.FPDFAnnot_GetFlags(annotation) & _UNSEEN_FLAGS or kind in _WITHOUT_OWN_TEXT:
                continue
            if kind == raw.FPDF_ANNOT_WIDGET:
                yield from _field(document.formenv, annotation)
            elif text := _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents"):
                yield text if kind == raw.FPDF_ANNOT_FREETEXT else f"[Comment] {text}"
        finally:
            raw.FPDFPage_CloseAnnot(annotation)


def _field(form: Any, widget: Any) -> Iterator[str]:
    """A form field as its name and what it is set to, unless it is blank."""
    if form is None:  # tools that merge files keep the fields and lose the form that lists them
        name, text = (_string(raw.FPDFAnnot_GetStringValue, widget, key) for key in (b"T", b"V"))
    else:
        name = _string(raw.FPDFAnnot_GetFormFieldAlternateName, form, widget)
        name = name or _string(raw.FPDFAnnot_GetFormFieldName, form, widget)
        text = _string(raw.FPDFAnnot_GetFormFieldValue, form, widget)
        match raw.FPDFAnnot_GetFormFieldType(form, widget):
            case raw.FPDF_FORMFIELD_CHECKBOX:
                text = "☒" if raw.FPDFAnnot_IsChecked(form, widget) else "☐"
            case raw.FPDF_FORMFIELD_RADIOBUTTON if not raw.FPDFAnnot_IsChecked(form, widget):
                text = ""
            case raw.FPDF_FORMFIELD_COMBOBOX | raw.FPDF_FORMFIELD_LISTBOX:
                options = range(raw.FPDFAnnot_GetOptionCount(form, widget))
                chosen = [at for at in options if raw.FPDFAnnot_IsOptionSelected(form, widget, at)]
                text = ", ".join(_string(raw.FPDFAnnot_GetOptionLabel, form, widget, at) for at in chosen) or text
            case raw.FPDF_FORMFIELD_TEXTFIELD if raw.FPDFAnnot_GetFormFieldFlags(form, widget) & _PASSWORD_FLAG:
                text = "*" * len(text)
    if text:
        yield f"{name}: {text}"


def _string(getter: Callable[..., int], *arguments: object) -> str:
    """Calls one of PDFium's getters twice: for the size, and for the text."""
    size = getter(*arguments, None, 0)
    buffer = ctypes.create_string_buffer(size)
    getter(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return "\n".join(buffer.raw.decode("utf-16-le", "replace").rstrip("\0").splitlines()).strip()
