"""Edits the labels of one candidate, or of many."""

from collections.abc import Mapping

from msgspec.structs import asdict
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QGridLayout, QLineEdit, QPlainTextEdit, QWidget

from anyplay_sessions.dialogue import VERDICTS
from anyplay_sessions.labels import CAPABILITIES, CLASS_OF, FIELD_OF, IMUG_CLASSES, UNIM_FIELDS, Labels, Relabelling
from anyplay_sessions.wording import count, encodable
from anyplay_widgets.common.controls import Dialog, Label, choice_box, form, frame


def _typed(box: QComboBox) -> str:
    return encodable(box.currentText().strip())


class LabelsForm(QWidget):
    """A form with one field for each label."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.status = choice_box({verdict.capitalize(): verdict for verdict in VERDICTS})
        self.imug_class, self.imug_domain = self._group_and_domain(IMUG_CLASSES, CLASS_OF)
        self.unim_field, self.unim_domain = self._group_and_domain(UNIM_FIELDS, FIELD_OF)
        self.imug_subdomain = QLineEdit(placeholderText="Such as background_replacement")
        self.difficulty = choice_box({"": 0, "1, easy": 1, "2, medium": 2, "3, hard": 3})
        self.capabilities = {name: QCheckBox(name.capitalize()) for name in CAPABILITIES}
        self._other_capabilities: tuple[str, ...] = ()
        grid = QGridLayout()
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setVerticalSpacing(0)
        for place, check in enumerate(self.capabilities.values()):
            grid.addWidget(check, place % 5, place // 5)
        self.tags = QLineEdit(placeholderText="Separated by commas")
        self.notes = QPlainTextEdit(tabChangesFocus=True)
        self.notes.setMaximumHeight(60)
        fields: dict[str, QWidget] = {"Status": self.status, "IMUG class": self.imug_class}
        fields |= {"IMUG domain": self.imug_domain, "IMUG subdomain": self.imug_subdomain}
        fields |= {"UniM field": self.unim_field, "UniM domain": self.unim_domain, "Difficulty": self.difficulty}
        self.rows = form(fields | {"Capabilities": frame("", grid), "Tags": self.tags, "Notes": self.notes})
        self.rows.setContentsMargins(0, 0, 0, 0)
        self.setLayout(self.rows)
        for box in self.findChildren(QComboBox):
            box.currentTextChanged.connect(self.changed)
        self.imug_subdomain.textChanged.connect(self.changed)

    def labels(self) -> Labels:
        domain = _typed(self.imug_domain)
        return Labels(
            self.status.currentData(),
            "" if domain in CLASS_OF else _typed(self.imug_class),
            domain,
            encodable(self.imug_subdomain.text().strip()),
            _typed(self.unim_field),
            _typed(self.unim_domain),
            self.difficulty.currentData(),
            (*(name for name, check in self.capabilities.items() if check.isChecked()), *self._other_capabilities),
            tuple(encodable(self.tags.text()).split(",")),
            encodable(self.notes.toPlainText()),
        )

    def show_labels(self, labels: Labels) -> None:
        self.status.setCurrentIndex(self.status.findData(labels.status))
        for group, name in ((self.imug_class, labels.imug_class), (self.unim_field, labels.unim_field)):
            if group.findText(name) < 0:
                group.addItem(name)
            group.setCurrentText(name)
        self.imug_domain.setCurrentText(labels.imug_domain)
        self.unim_domain.setCurrentText(labels.unim_domain)
        if labels.unim_field:  # an imported record may put a domain under another field
            self.unim_field.setCurrentText(labels.unim_field)
        self.imug_subdomain.setText(labels.imug_subdomain)
        self.difficulty.setCurrentIndex(labels.difficulty_level)
        for name, check in self.capabilities.items():
            check.setChecked(name in labels.capabilities)
        self._other_capabilities = tuple(name for name in labels.capabilities if name not in CAPABILITIES)
        self.tags.setText(", ".join(labels.tags))
        self.notes.setPlainText(labels.notes)

    def focus_first_gap(self) -> None:
        """Goes to the first empty field of those that a benchmark needs."""
        labels = self.labels()
        needed = {self.imug_domain: labels.imug_domain, self.imug_subdomain: labels.imug_subdomain}
        needed |= {self.unim_domain: labels.unim_domain}
        next((field for field, value in needed.items() if not value), self.difficulty).setFocus()

    def _group_and_domain(self, groups: Mapping[str, str], group_of: Mapping[str, str]) -> tuple[QComboBox, QComboBox]:
        """Choosing a group narrows the domains, and a known domain sets its group. Any other may be typed."""
        group, domain = choice_box(dict.fromkeys(["", *groups])), choice_box(dict.fromkeys(["", *group_of]))
        domain.setEditable(True)
        domain.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)

        def narrow() -> None:
            typed, chosen = domain.currentText(), group.currentText()
            domain.clear()
            domain.addItems(["", *(groups[chosen].split() if chosen in groups else group_of)])
            domain.setCurrentText(typed if group_of.get(typed, chosen) == chosen else "")

        group.activated.connect(narrow)
        domain.currentTextChanged.connect(lambda text: group.setCurrentText(group_of.get(text, group.currentText())))
        return group, domain


class RelabelDialog(Dialog):
    """Asks for the labels to give to several candidates."""

    def __init__(self, near: QWidget, number: int) -> None:
        super().__init__(near, f"Label {count(number, 'Candidate')}", "Label")
        self.form = LabelsForm()
        self.form.status.insertItem(0, "", "")
        self.form.status.setCurrentIndex(0)
        self.form.tags.setPlaceholderText("To add, separated by commas")
        self.untags = QLineEdit(placeholderText="Separated by commas")
        self.untags.setAccessibleName("Remove tags")
        self.form.rows.insertRow(self.form.rows.rowCount() - 1, Label("Remove tags"), self.untags)
        self.fill(Label("What you leave empty stays as it is.", "muted"), self.form)
        self.setTabOrder(self.form.tags, self.untags)

    def change(self) -> Relabelling:
        labels = self.form.labels()
        given = {name: value for name, value in asdict(labels).items() if value and name != "tags"}
        return Relabelling(given, labels.tags, tuple(encodable(self.untags.text()).split(",")))
