"""Everything that is known about how a reply came to be."""

import json
from collections.abc import Mapping

from PySide6.QtGui import QTextOption
from PySide6.QtWidgets import QPlainTextEdit, QTabWidget, QWidget

from anyplay_sessions.dialogue import Record, Reply
from anyplay_widgets.common.controls import Dialog, fixed_font

_DEFAULT = "the model's default"


def _table(rows: Mapping[str, object]) -> str:
    return "\n".join(f"{name:<22}{value}" for name, value in rows.items() if value not in (None, ""))


def _seconds(value: float | None) -> str:
    return "" if value is None else f"{value:.2f} s"


def _settings(reply: Reply, record: Record) -> str:
    run = reply.run
    rows = {
        "Model": run.model,
        "Revision": run.revision,
        "Options": json.dumps(run.options, ensure_ascii=False) if run.options else "",
        "Run": run.id,
        "Status": reply.status,
        "Mode": reply.mode,
        "Seed": f"{reply.seed} (drawn for this reply)" if run.seed is None else reply.seed,
        "Temperature": _DEFAULT if run.sampling.temperature is None else run.sampling.temperature,
        "Top-p": run.sampling.top_p or _DEFAULT,
        "Maximum tokens": run.sampling.max_tokens or _DEFAULT,
        "Earlier replies given": len(record.saw),
        "System prompt": record.system_prompt,
    }
    return _table(rows)


def _timings(reply: Reply) -> str:
    timings = reply.timings
    writing = (timings.total or 0) - (timings.first_output or 0)
    speed = (timings.new_tokens - 1) / writing if timings.new_tokens and writing > 0.1 else 0
    rows = {
        "Waiting and loading": _seconds(timings.waited),
        "First output": _seconds(timings.first_output),
        "Whole reply": _seconds(timings.total),
        "Prompt tokens": timings.prompt_tokens,
        "  from the cache": timings.cached_tokens,
        "New tokens": timings.new_tokens,
        "Tokens a second": f"{speed:.1f}" if speed else "",
    }
    return _table(rows)


class Inspector(Dialog):
    """The Inspect dialog: what the model was given, its raw output, settings, trace and timings."""

    def __init__(self, near: QWidget, reply: Reply, record: Record) -> None:
        super().__init__(near, "Inspect Reply")
        conversions = "".join(f"Converted {line}\n" for line in record.conversions)
        pages = {
            "Given": f"{conversions}\n{record.given}".strip(),
            "Raw output": record.raw,
            "Settings": _settings(reply, record),
            "Trace": "\n\n".join(f"{step.at:6.2f} s  {step.title}\n{step.detail}".rstrip() for step in reply.trace),
            "Timings": _timings(reply),
        }
        self.tabs = QTabWidget(documentMode=True)
        self.tabs.setAccessibleName("Details of the reply")
        self.tabs.tabBar().setAccessibleName("Pages")
        for title, text in pages.items():
            page = QPlainTextEdit(readOnly=True, tabChangesFocus=True, placeholderText="Nothing was recorded.")
            page.setAccessibleName(title)
            page.setFont(fixed_font(self.font()))
            page.setWordWrapMode(QTextOption.WrapMode.WrapAnywhere)
            page.setPlainText(text)
            self.tabs.addTab(page, title)
        self.fill(self.tabs)
        self.resize(760, 520)
