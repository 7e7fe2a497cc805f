"""Light and dark colours, and the style sheet made from them."""

from dataclasses import asdict, dataclass

from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication


@dataclass(frozen=True)
class Theme:
    """A set of colours, named by their use."""

    dark: bool
    page: str
    panel: str
    raised: str
    line: str
    text: str
    muted: str
    accent: str
    on_accent: str
    tint: str
    good: str
    warning: str
    bad: str
    bad_tint: str
    series: tuple[str, ...]  # of the contestants in a chart

    def of_series(self, number: int) -> str:
        return self.series[number % len(self.series)]


LIGHT = Theme(
    dark=False, page="#ffffff", panel="#f5f6f8", raised="#e8eaef", line="#d8dbe2", text="#1b1e25",
    muted="#5f6675", accent="#4252d6", on_accent="#ffffff", tint="#eef0fd", good="#17753f",
    warning="#8f5a00", bad="#bb2a2a", bad_tint="#fdf0f0",
    series=("#4252d6", "#c75b00", "#0b8068", "#b0378f", "#6b6b00", "#0a7bb5", "#5f6675"),
)  # fmt: skip
DARK = Theme(
    dark=True, page="#17191e", panel="#1f2229", raised="#2c303a", line="#373c48", text="#e5e7ec",
    muted="#9ba2b1", accent="#93a0ff", on_accent="#12141a", tint="#252a41", good="#62cf8f",
    warning="#e6b455", bad="#ff8f8a", bad_tint="#342124",
    series=("#93a0ff", "#ffa65c", "#4fd1b0", "#f08bd3", "#d4d45a", "#62c4f5", "#9ba2b1"),
)  # fmt: skip

_STYLE = """
#sidebar, #settings {{ background: {panel}; }}
#header {{ border-bottom: 1px solid {line}; }}
#prompt {{ background: {tint}; border: 1px solid {tint}; border-radius: 10px; }}
#card, #scores {{ background: {panel}; border: 1px solid {line}; border-radius: 8px; }}
#problem {{ background: {bad_tint}; border-radius: 8px; }}
#composer {{ background: {page}; border: 1px solid {line}; border-radius: 12px; }}
#composer[focused="true"] {{ border-color: {accent}; }}
QSplitter::handle {{ background: {line}; }}
QMenuBar, QStatusBar {{ background: {panel}; }}
QMenuBar {{ border-bottom: 1px solid {line}; }}
QStatusBar {{ border-top: 1px solid {line}; color: {muted}; }}
QLabel[tone="muted"] {{ color: {muted}; }}
QLabel[tone="warning"] {{ color: {warning}; }}
QLabel[tone="bad"] {{ color: {bad}; }}
QLabel[tone="good"] {{ color: {good}; }}
QTextEdit, QPlainTextEdit, QLineEdit {{
    background: {page}; border: 1px solid {line}; border-radius: 6px; padding: 4px;
}}
QTextEdit:focus, QPlainTextEdit:focus, QLineEdit:focus {{ border-color: {accent}; }}
#bare, #bare:focus {{ background: transparent; border: none; padding: 0; }}
QAbstractSpinBox QLineEdit, QComboBox QLineEdit {{ border: none; padding: 0; }}
QPushButton {{ background: {page}; border: 1px solid {line}; border-radius: 6px; padding: 6px 14px; }}
QPushButton:hover {{ background: {raised}; }}
QPushButton:focus {{ border-color: {accent}; }}
QPushButton#primary, QPushButton:default {{ background: {accent}; color: {on_accent}; border-color: {accent}; }}
QPushButton#primary:focus, QPushButton:default:focus {{ border-color: {text}; }}
QPushButton:disabled, QPushButton#primary:disabled {{ background: {raised}; color: {muted}; border-color: {raised}; }}
QPushButton#chosen {{ background: {tint}; border-color: {accent}; }}
QPushButton#starter {{ text-align: left; padding: 10px 14px; background: {panel}; }}
QPushButton#starter:hover {{ background: {tint}; }}
QToolButton {{ border: 1px solid transparent; border-radius: 6px; padding: 3px; background: transparent; }}
QToolButton:hover, QToolButton:checked {{ background: {raised}; }}
QToolButton:focus {{ border-color: {accent}; }}
QToolButton#handle::menu-indicator {{ image: none; }}
QToolButton#link {{ color: {accent}; padding: 0; }}
QToolButton#pill {{ border-color: {line}; border-radius: 12px; padding: 3px 8px; }}
QToolButton#pill:checked {{ background: {tint}; color: {accent}; border-color: {accent}; }}
QToolButton#pill:focus {{ border-color: {text}; }}
QTabBar {{ qproperty-drawBase: 0; }}
QTabBar::tab {{ color: {muted}; padding: 6px 10px; border-bottom: 2px solid transparent; }}
QTabBar::tab:hover, QTabBar::tab:selected {{ color: {text}; }}
QTabBar::tab:selected {{ border-bottom-color: {accent}; }}
QTabBar::tab:selected:focus {{ background: {tint}; }}
QCheckBox::indicator:unchecked, QListView::indicator:unchecked {{
    background: {page}; border: 1px solid {muted}; border-radius: 2px; }}
QProgressBar {{ background: {raised}; border: none; border-radius: 2px; }}
QProgressBar::chunk {{ background: {accent}; border-radius: 2px; }}
QScrollBar {{ background: transparent; border: none; }}
QScrollBar:vertical {{ width: 12px; }}
QScrollBar:horizontal {{ height: 12px; }}
QScrollBar::handle {{ background: {line}; border-radius: 4px; margin: 2px; min-width: 8px; min-height: 8px; }}
QScrollBar::handle:vertical {{ min-height: 32px; }}
QScrollBar::handle:horizontal {{ min-width: 32px; }}
QScrollBar::handle:hover {{ background: {muted}; }}
QScrollBar::add-line, QScrollBar::sub-line {{ width: 0; height: 0; }}
QScrollBar::add-page, QScrollBar::sub-page {{ background: none; }}
QListWidget {{ border: 1px solid {line}; border-radius: 6px; padding: 2px; }}
QListWidget::item {{ padding: 4px; }}
QListWidget::item:selected {{ background: {raised}; color: {text}; }}
#prompt[focused="true"] {{ border-color: {accent}; }}
#ticks {{ background: transparent; border: none; padding: 0; outline: 0; }}
#ticks::item {{ background: {page}; border: 1px solid {line}; border-radius: 8px; padding: 0 5px; }}
#ticks::item:hover {{ background: {raised}; }}
#ticks::item:selected {{ background: {accent}; color: {on_accent}; border-color: {accent}; }}
#ticks::item:focus {{ border: 2px solid {text}; padding: 0 4px; }}
QTableView {{ gridline-color: {line}; border: 1px solid {line}; }}
QTableView#figures {{ border: none; }}
QTableView:focus {{ border-color: {accent}; }}
QHeaderView::section, QTableCornerButton::section {{ background: {raised}; border: none; padding: 3px 6px; }}
QToolTip {{ background: {raised}; color: {text}; border: 1px solid {line}; padding: 3px; }}
"""


def current() -> Theme:
    return DARK if QApplication.palette().color(QPalette.ColorRole.Window).lightness() < 128 else LIGHT


def apply(application: QApplication, theme: Theme) -> None:
    role = QPalette.ColorRole
    palette = QPalette(QColor(theme.panel), QColor(theme.page))
    colours = {
        theme.page: (role.Window, role.Base),
        theme.panel: (role.AlternateBase, role.Button),
        theme.text: (role.WindowText, role.Text, role.ButtonText, role.ToolTipText),
        theme.muted: (role.PlaceholderText,),
        theme.accent: (role.Highlight, role.Link, role.Accent),
        theme.on_accent: (role.HighlightedText,),
    }
    for colour, roles in colours.items():
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(theme.muted))
    application.setPalette(palette)
    application.setStyleSheet(_STYLE.format(**asdict(theme)))
