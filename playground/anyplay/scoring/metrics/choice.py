"""The multiple-choice scores: IMUG-Bench's, as published and corrected, and the options that a reply commits to."""

import re
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from anyplay.scoring.options import committed, options_in
from anyplay_sessions.dialogue import DYNAMIC, IMPORTED, Expectation, Reply, Score, Turn
from anyplay_sessions.metrics import Metric, Rating
from anyplay_sessions.parts import Media, Modality, answer_of, output_counts, text_of
from anyplay_sessions.wording import listed, shorten

if TYPE_CHECKING:
    from anyplay.scoring.case import Case
    from anyplay.scoring.judges.base import Judge

_LONE_LETTER = re.compile(r"\b[A-G]\b")
_LETTERS_AND_SEPARATORS = re.compile(r"[A-G\s,.;-]+")
_JUDGED = "The judge makes the answer"

LetterReader = Callable[[str], set[str]]


class MultipleChoice(Metric):
    name, title, about = "mcq", "Multiple choice", "IMUG-Bench's official rule."
    full_name = "Multiple choice, official rule"
    needs = "answer"
    rubrics = {
        "dynamic": """
            A model drew these images; `images` says for what. Decide which options of the multiple-choice
            `question` are true of the images as they really are, whatever was asked for. Pick exactly one unless
            the question allows several.
        """,
    }

    def needs_judge(self, expectation: Expectation) -> bool:
        return DYNAMIC in expectation.answer and not expectation.points_alone

    def compute(self, turn: Turn, reply: Reply) -> Rating | None:
        return None if DYNAMIC in turn.expectation.answer else self._rated(turn.expectation.answer, turn, reply)

    async def judge(self, case: "Case", judge: "Judge") -> Rating:
        letters, reason = await judge.answer(case.question, case.drawn())
        if not letters:
            return Rating(None, f"The judge cannot tell the answer from the drawing. {reason}".strip())
        fixed = case.turn.expectation.answer.partition(DYNAMIC)[0]
        rating = await self._rated_case(answer := "".join(sorted(set(letters + fixed) & set("ABCDEFG"))), case)
        return Rating(rating.value, f"{rating.reason} {_JUDGED} {answer}. {reason}".strip())

    async def _rated_case(self, answer: str, case: "Case") -> Rating:
        return self._rated(answer, case.turn, case.reply)

    def _rated(self, answer: str, turn: Turn, reply: Reply) -> Rating:
        letters = corrected_letters if self.corrects else official_letters
        # The official scorer reads reasoning too, and an imported result must keep its published value.
        as_it_came = not self.corrects and reply.run.revision == IMPORTED
        response = text_of(reply.parts) if as_it_came else answer_of(reply.parts)
        chosen, right = (listed(sorted(letters(text))) or "no letter" for text in (response, answer))
        reason = f"Read {chosen} in the reply and {right} in the answer; format weight {format_weight(response):g}."
        return Rating(score(response, answer, letters), reason)


class CorrectedChoice(MultipleChoice):
    name, title, about = "mcq_corrected", "Corrected", "The official rule, but reading joined letters such as AC."
    full_name = "Multiple choice, corrected"
    corrects = "mcq"


class Choice(MultipleChoice):
    name, title, about = (
        "choice",
        "Choice",
        "The options that the reply commits to are the answer, however it words them.",
    )
    full_name, pass_mark = "Choice", 1.0

    def reason(self, score: Score, scores: Mapping[str, Score], expectation: Expectation) -> str:
        own, judged, _ = super().reason(score, scores, expectation).partition(_JUDGED)
        return f"{own.strip()} The judge read the answer from its drawing." if judged else own

    def needs_measuring(self, turn: Turn, reply: Reply) -> bool:
        return DYNAMIC not in turn.expectation.answer and _may_be_spoken(turn, reply)

    def compute(self, turn: Turn, reply: Reply) -> Rating | None:
        return None if self.needs_measuring(turn, reply) else super().compute(turn, reply)

    async def measure(self, case: "Case") -> Rating:
        return await self._rated_case(case.turn.expectation.answer, case)

    async def _rated_case(self, answer: str, case: "Case") -> Rating:
        if not _may_be_spoken(case.turn, case.reply):
            return self._rated(answer, case.turn, case.reply)
        if case.reader is None:
            return Rating(None, "Its answer may be in its recording. Choose a judge to have that heard.")
        readings = [await case.reader.read(part) for part in _recordings(case.reply)]
        if not (spoken := " ".join(reading.spoken for reading in readings).strip()):
            return Rating(None, "Its words name no option, and its recording has no words.")
        if re.fullmatch(r"\W*\w\W*", spoken):
            return Rating(None, f"It seems to say “{spoken}”, but a lone letter is easily misheard.")
        rating = _by_words(answer, case.turn, spoken)
        return Rating(rating.value, f"{rating.reason} It says “{shorten(spoken, 120)}”")

    def _rated(self, answer: str, turn: Turn, reply: Reply) -> Rating:
        if not (words := answer_of(reply.parts)).strip() and output_counts(reply.parts):
            return Rating(None, "It answers with media and no words.")
        return _by_words(answer, turn, words)


def _chosen(turn: Turn, words: str) -> set[str] | None:
    return committed(words, options_in(text_of(turn.prompt.parts)))


def _by_words(answer: str, turn: Turn, words: str) -> Rating:
    if (chosen := _chosen(turn, words)) is None:
        return Rating(None, "Its words do not plainly name an option.")
    if chosen == (right := set(re.findall("[A-G]", answer))):
        return Rating(1.0, f"Chose {listed(sorted(right))}.")
    return Rating(0.0, f"Chose {listed(sorted(chosen)) or 'no option'}, not {listed(sorted(right))}.")


def _recordings(reply: Reply) -> list[Media]:
    sounds = [part for part in reply.parts if isinstance(part, Media) and part.modality is Modality.AUDIO]
    return [sound for sound in sounds if sound.kind != "music"]


def _may_be_spoken(turn: Turn, reply: Reply) -> bool:
    """Whether it has a recording, and its written words name no option."""
    words = answer_of(reply.parts).strip()
    return bool(_recordings(reply)) and (not words or _chosen(turn, words) is None)


def official_letters(text: str) -> set[str]:
    return set(_LONE_LETTER.findall(text))


def corrected_letters(text: str) -> set[str]:
    """The official rule finds no letter in ``AC``, although the benchmark asks for that very form."""
    return set(re.findall("[A-G]", text)) if _LETTERS_AND_SEPARATORS.fullmatch(text) else official_letters(text)


def format_weight(response: str) -> float:
    if not response:
        return 0.0
    if re.fullmatch("[A-G]+", response.strip()):
        return 1.0
    return 0.75 if _LETTERS_AND_SEPARATORS.fullmatch(response.strip()) else 0.5


def score(response: str, answer: str, letters: LetterReader = official_letters) -> float:
    chosen, right = letters(response), letters(answer)
    if not right:
        return 0.0
    return round(max(0.0, (len(chosen & right) - len(chosen - right)) / len(right)) * format_weight(response), 4)
