"""What the next turn may have to download, in a sentence."""

from collections.abc import Iterable, Sequence

from anyplay.config import Config
from anyplay.scoring.models import LOCAL, LOCAL_MODELS, NO_JUDGE
from anyplay_adapters.runtime.catalog import Catalog, Model, download_size
from anyplay_sessions.dialogue import Expectation
from anyplay_sessions.errors import BadInput
from anyplay_sessions.metrics import applying
from anyplay_sessions.wording import listed


def download_note(catalog: Catalog, config: Config, models: Sequence[Model], expectation: Expectation) -> str:
    """Empty if the models and the judge have all that they need. A model that several use counts once."""
    playing = _missing(member for model in models for member in catalog.members(model))
    judging = [model for model in _missing(_judging(catalog, config, expectation)) if model not in playing]
    names = listed(model.name for model in models if model.card.download != 0)
    if not (missing := [*playing, *judging]):
        return ""
    if playing and judging:
        note = f"First use downloads {download_size(missing)} in all: {download_size(playing)} for {names}"
        note += ", and the rest for the judge."
    else:
        note = f"First use downloads {download_size(missing)} for {names or 'the judge'}."
    return f"{note} Each model is fetched when first needed." if len(missing) > 1 else note


def _missing(models: Iterable[Model]) -> list[Model]:
    return list({model.name: model for model in models if model.card.download != 0}.values())


def _judging(catalog: Catalog, config: Config, expectation: Expectation) -> list[Model]:
    if config.judge == NO_JUDGE or not any(metric.needs_judge(expectation) for metric in applying(expectation)):
        return []
    names = LOCAL_MODELS if config.judge == LOCAL else (config.judge,)
    try:
        return [catalog.resolve(name) for name in (*names, config.scoring.vision, config.scoring.hearing)]
    except BadInput:  # scoring will say what is wrong
        return []
