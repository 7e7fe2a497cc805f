"""Charts of given numbers, of a table's columns, or of a formula."""

import ast
import math
import operator
import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from anyplay_adapters.readers.tables import Sheet
from anyplay_sessions.wording import shorten

ChartKind = Literal["bar", "line", "pie", "scatter"]
Label = Annotated[str, Meta(max_length=50)]
_MOST_LABELS = 40
_OPERATORS: dict[type, Callable[..., float]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv,
    ast.Pow: math.pow, ast.USub: operator.neg, ast.UAdd: operator.pos,
}  # fmt: skip
_FUNCTIONS = {name: getattr(math, name) for name in ("sin", "cos", "tan", "tanh", "exp", "log", "sqrt")}
_FUNCTIONS |= {"abs": abs, "ln": math.log}


class Chart(Struct, frozen=True, tag=True):
    kind: ChartKind
    title: str
    labels: list[str | float]
    values: list[float]
    axes: tuple[str, str] = ("", "")
    colour: str = "steelblue"

    def description(self) -> str:
        return f"a {self.kind} chart of {self.title}"

    def data(self) -> str:
        pairs = [f"{label} {value:g}" for label, value in zip(self.labels, self.values, strict=True)]
        if len(pairs) <= 20:
            return ", ".join(pairs)
        return f"{len(pairs)} values from {min(self.values):g} to {max(self.values):g}"


def of_columns(sheet: Sheet, kind: ChartKind, x: str, y: str, combine: str) -> Chart:
    values, places = sheet.numbers(y) or [1.0] * len(sheet.rows), sheet.numbers(x)
    if places and kind in ("line", "scatter"):
        pairs = sorted(
            (at, value) for at, value in zip(places, values, strict=True) if at is not None and value is not None
        )
        return Chart(kind, f"{y} by {x}", [at for at, _ in pairs], [value for _, value in pairs], (x, y))
    groups: dict[str, list[float]] = defaultdict(list)
    for row, value in zip(sheet.rows, values, strict=True):
        groups[row[sheet.header.index(x)]] += [] if value is None else [value]
    combine = combine if sheet.numbers(y) else "count"
    totals = {
        label: {"count": len(group), "mean": sum(group) / len(group)}.get(combine, sum(group))
        for label, group in groups.items()
        if group
    }
    name = "rows" if combine == "count" else y if len(totals) == len(sheet.rows) else f"{combine} of {y}"
    return Chart(kind, f"{name} by {x}", list(totals), list(totals.values()), (x, name))


def of_formula(formula: str, start: float, end: float) -> Chart:
    """Raises ValueError for anything but arithmetic in x. Nothing is executed."""

    def value(node: ast.expr, x: float) -> float:
        match node:
            case ast.Constant(int() | float() as number):
                return float(number)
            case ast.Name("x" | "pi" | "e" as name):
                return {"x": x, "pi": math.pi, "e": math.e}[name]
            case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
                return _OPERATORS[type(sign)](value(left, x), value(right, x))
            case ast.UnaryOp(sign, inner) if type(sign) in _OPERATORS:
                return _OPERATORS[type(sign)](value(inner, x))
            case ast.Call(ast.Name(name), [inner]) if name in _FUNCTIONS:
                return float(_FUNCTIONS[name](value(inner, x)))
        raise SyntaxError

    points = {}
    try:
        tree = ast.parse(re.sub(r"(?<=\d)(?=[x(])", "*", formula.replace("^", "**")).strip(), mode="eval").body
        for x in (start + (end - start) * step / 400 for step in range(401)):
            try:
                points[x] = value(tree, x)
            except (ArithmeticError, ValueError):
                continue  # outside the function's domain
    except SyntaxError as error:
        raise ValueError(f"“{formula}” is not a formula in x.") from error
    if len(points) < 2:
        raise ValueError(f"“{formula}” has no values between {start:g} and {end:g}.")
    return Chart("line", f"y = {formula}", list(points), list(points.values()), ("x", "y"))


def draw(chart: Chart, path: Path) -> None:
    from matplotlib.figure import Figure

    def plain(text: object) -> str:
        return shorten(str(text), 60).replace("$", r"\$")

    figure = Figure((7.68, 5.12), dpi=125, layout="constrained")
    axes, names = figure.subplots(), [plain(label) for label in chart.labels]
    numeric = not isinstance(chart.labels[0], str)
    places = chart.labels if numeric else range(len(names))
    if chart.kind == "pie" and min(chart.values) >= 0 < sum(chart.values):
        axes.pie(chart.values, labels=names, autopct="%.0f%%", startangle=90, counterclock=False)
    else:
        if chart.kind in ("line", "scatter"):
            marker = "o" if len(names) <= _MOST_LABELS or chart.kind == "scatter" else ""
            axes.plot(places, chart.values, f"{marker}-" if chart.kind == "line" else marker, color=chart.colour)
        else:
            bars = axes.bar(places, chart.values, color=chart.colour)
            axes.bar_label(bars, fmt="%g" if len(names) <= 16 else lambda value: "")
        if not numeric:
            step, crowded = math.ceil(len(names) / _MOST_LABELS), sum(map(len, names)) > 60
            rotation, align = (45, "right") if crowded else (0, "center")
            axes.set_xticks(places[::step], names[::step], rotation=rotation, ha=align)
        axes.set(xlabel=plain(chart.axes[0]), ylabel=plain(chart.axes[1]))
        axes.spines[["top", "right"]].set_visible(False)
    axes.set_title(plain(chart.title))
    figure.savefig(path)
