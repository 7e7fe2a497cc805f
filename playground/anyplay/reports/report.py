"""A report's figures. Their JSON is what `anyplay report --json` prints."""

from msgspec import Struct

from anyplay.reports.grid import GridRow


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
    interval: list[int] | None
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


class PassRate(Struct):
    """The share of passes among the replies that passed or failed, and what became of the other turns."""

    mean: float | None
    interval: list[float] | None
    scored: int
    passed: int
    total: int  # the turns that call for a verdict
    unsure: int
    pending: int
    failed: int  # turns with no reply, which are not fails
    unsupported: int
    mean_with_failures: float | None  # in which those count as 0


class Passes(Struct):
    """One run's pass rates."""

    overall: PassRate
    by_turn: dict[str, PassRate]
    by_domain: dict[str, PassRate]
    by_modality: dict[str, PassRate]  # of what the turn asks for


class Lead(Struct):
    """The best run against its closest rival on the turns that they share. A failed or unsupported turn is no pass."""

    run: str
    rival: str
    turns: int
    sessions: int
    passed: int
    rival_passed: int
    p: float | None  # the chance of so large a gap between equals; None from too few sessions
    not_compared: list[str]  # the runs with which it shares no turn


class Correction(Struct):
    """The judge's verdicts against the user's on randomly drawn replies. Figures are None while those are too few."""

    run: str | None  # None for all rated runs together
    ratings: int
    sessions: int
    compared: int  # the ratings on which the judge could tell
    agreed: int
    agreement: float | None
    judge_mean: float | None
    mean: float | None
    interval: list[float] | None


class GridLabel(Struct, gc=False):
    """What a table of the grid shows of a row besides its verdicts."""

    title: str
    prompt: str  # its id
    incomplete: dict[str, str]  # the status of each reply that is not complete, by run id
    picked: bool = False  # for failing, by a hunt


class Methods(Struct):
    """What a paper must say of how the figures came about."""

    version: str
    sessions: int
    turns: int
    runs: dict[str, str]  # each one's model and settings, by run id
    judges: list[str]
    pass_marks: str
    overridden: int  # replies with a score or verdict of the user's
    votes: int
    blind_votes: int


class Picked(Struct):
    """One run on the turns that a hunt picked for failing, which enter no other figure."""

    turns: int = 0
    passed: int = 0
    failed: int = 0


class Report(Struct):
    """Everything that is known of some runs over some sessions."""

    runs: list[RunRow]
    pairs: list[HeadToHead]
    exposure: list[Exposure]
    imug: ImugSummary
    agreement: list[AgreementRow]
    names: dict[str, str]  # by run id, in the order that columns keep
    grid_names: dict[str, str]  # the same, with the runs that have played only picked turns
    files: dict[str, str]  # by run id, its name in `imug`
    judge_names: dict[str, str]  # short ones, by each row's `judge`
    passes: dict[str, Passes]  # by run id
    pass_pairs: list[HeadToHead]  # in which a failed or unsupported turn counts as 0
    lead: Lead | None
    corrections: list[Correction]
    picked: dict[str, Picked]  # by run id
    methods: Methods
    grid: list[GridRow]
    grid_labels: list[GridLabel]  # one for each row of the grid
