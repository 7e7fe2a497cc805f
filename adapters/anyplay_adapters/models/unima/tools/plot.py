"""The graph of a formula."""

import ast
import asyncio
import math
import operator
import re
from collections.abc import Callable

from anyplay_adapters.models.unima.context import Context
from anyplay_adapters.models.unima.drawing import charts
from anyplay_adapters.models.unima.drawing.charts import Chart
from anyplay_adapters.models.unima.drawing.scene import NATURAL, Colour
from anyplay_adapters.models.unima.tool import Made, PlanExample, Tool
from anyplay_sessions.parts import Modality

_OPERATORS: dict[type, Callable[..., float]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv,
    ast.Pow: math.pow, ast.USub: operator.neg, ast.UAdd: operator.pos,
}  # fmt: skip
_FUNCTIONS = {name: getattr(math, name) for name in ("sin", "cos", "tan", "tanh", "exp", "log", "sqrt")}
_FUNCTIONS |= {"abs": abs, "ln": math.log}


class Plot(Tool, frozen=True, tag="plot"):
    formula: str
    start: float
    end: float
    colour: Colour = NATURAL

    about = "the graph of a formula in x, such as 3*x**2+sin(x)"
    gives = (Modality.IMAGE,)
    is_record = True
    plans = (PlanExample("Request: Graph y = cos(2x) between 0 and 7.", {"y = cos(2x)": "plot"}),)
    examples = {"Request: Graph y = 2^x.": '{"formula":"2**x","start":-5,"end":5}'}

    def summary(self) -> str:
        return f"a plot of y = {_right_side(self.formula)} from {self.start:g} to {self.end:g}"

    async def fault(self, context: Context) -> str:
        try:
            of_formula(_right_side(self.formula), self.start, self.end)
        except ValueError as error:
            return str(error)
        return ""

    async def run(self, context: Context) -> Made:
        chart = of_formula(_right_side(self.formula), self.start, self.end)
        await asyncio.to_thread(charts.draw, chart, self.colour, path := context.new_path("plot.png"))
        return Made(path, Modality.IMAGE, "chart plotter")


def _right_side(formula: str) -> str:
    return formula.rpartition("=")[2].strip()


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
