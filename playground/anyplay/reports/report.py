"""A report's figures. Their JSON is what `anyplay report --json` prints."""

from msgspec import Struct


class Figures(Struct):
    """A mean with its 95 % interval, and how many turns it is over."""

    mean: float | None
    interval: list[float] | None
    scored: int


Curve = dict[str, Figures]  # by the turn's number


class ScoreName(Struct):
    """A metric as one judge gave it, and what limits trust in it."""

    metric: str
    judge: str | None
    marks: list[str]


class MetricRow(ScoreName):
    """One run's values of one score."""

    mean: float | None
    interval: list[float] | None
    scored: int
    relative: float | None
    total: int  # the turns that call for it
    by_turn: Curve
    failed: int  # of the turns that call for it
    unsupported: int
    mean_with_failures: float | None  # in which those count as 0


class VoteRating(Struct):
    """A run's Bradley-Terry rating."""

    rating: int
    interval: list[int]
    votes: int
    blind: int


class RunRow(Struct):
    """All of one run's own figures."""

    run: str
    model: str
    label: str
    turns: int
    statuses: dict[str, int]
    modes: dict[str, int]
    supporting_rate: float
    seconds: float | None
    tokens_a_second: float | None
    metrics: list[MetricRow]
    rating: VoteRating | None


class HeadToHead(ScoreName):
    """Two runs on the turns where both have the score."""

    a: str
    b: str
    mean_a: float | None
    mean_b: float | None
    difference: Figures


class ExposureCurves(Struct):
    fixed: Curve
    own: Curve
    gap: Curve


class Exposure(ScoreName):
    """What a run loses by building on its own replies."""

    own: str
    fixed: str
    gap: Figures
    by_turn: ExposureCurves


class ImugCell(Struct):
    mean: float | None
    count: int
    total: int
    failed: int
    unsupported: int
    mean_with_failures: float | None  # in which those count as 0, as in IMUG's own summary


ImugRow = dict[str, ImugCell]  # for all, text and image turns


class ImugModel(Struct):
    overall: ImugRow
    by_domain: dict[str, ImugRow]
    by_class: dict[str, ImugRow]
    by_turn: dict[str, ImugRow]


class ImugSummary(Struct):
    """IMUG-Bench's summary.json."""

    score_unit: str
    judge: str
    models: dict[str, ImugModel]


class AgreementRow(Struct):
    """How often a judge came near the user's override."""

    judge: str
    metric: str
    compared: int
    agreed: int


class Report(Struct):
    runs: list[RunRow]
    pairs: list[HeadToHead]
    exposure: list[Exposure]
    imug: ImugSummary
    agreement: list[AgreementRow]
