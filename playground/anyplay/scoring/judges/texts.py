"""How the local judge asks its language model about a text, and splits one to compare it."""

import json
import math
import re
import unicodedata
from collections.abc import Mapping

from anyplay.scoring.models import LANGUAGE
from anyplay_adapters.runtime.calls import FewShotPrompt, ModelCaller

_QUESTION_CHARACTERS = 300


def quoted(**fields: str) -> str:
    # As JSON strings, texts cannot pose as the next example or as the verdict.
    return "\n".join(f"{name.capitalize()}: {json.dumps(text, ensure_ascii=False)}" for name, text in fields.items())


async def chance_of(
    models: ModelCaller, prompt: FewShotPrompt, case: str, label: str = "Yes", among: tuple[str, ...] = ("Yes", "No")
) -> float:
    """The language model's chance of giving the case that label."""
    return (await models.choose(LANGUAGE, prompt.about(case), among))[among.index(label)]


async def written(models: ModelCaller, prompt: FewShotPrompt, case: str, form: Mapping[str, object], most: int) -> str:
    """The string that the language model writes for the case, within a schema's `form`. Empty past `most` tokens."""
    history = prompt.about(case)

    async def ask() -> str:
        reply = await models.say_json(LANGUAGE, history, {"type": "string", **form}, most)
        return '""' if reply.cut_off else reply.text

    return str(json.loads(await models.remembered(LANGUAGE, [each.text for each in history], ask)))


def log_odds(chance: float) -> float:
    return math.log((chance + 0.001) / (1.001 - chance))


def brief(question: str) -> str:
    """Its end, on one line."""
    return " ".join(question.split())[-_QUESTION_CHARACTERS:]


def tokens(text: str) -> list[str]:
    """Words in lower case, and numbers with their signs and decimal points, which make another number."""
    return re.findall(
        r"(?<!\w)-?\d+(?:[.,]\d+)*|[\u4e00-\u9fff]|\w+|[+#%<>=$€£¥₹]", unicodedata.normalize("NFKC", text).casefold()
    )
