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
_NO_WORDS, _NOT_PLAIN = "It answers with media and no words.", "Its words do not plainly name an option."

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
        answer = "".join(sorted(set(letters + fixed) & set("ABCDEFG")))
        rating = await self._judged(answer, case, judge)
        return Rating(rating.value, f"{rating.reason} {_JUDGED} {answer}. {reason}".strip())

    async def _judged(self, answer: str, case: "Case", judge: "Judge") -> Rating:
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
    rubrics = {
        "choice": """
            Read which options of the multiple-choice `question` the `response` finally commits to, by their letters
            or in its own words. Do not answer the question yourself: the response may be wrong. A hedge that still
            names one option commits to it. For a refusal, rival guesses, an echo of the options or an answer that
            is no option, give "none".
        """,
    }

    def reason(self, score: Score, scores: Mapping[str, Score], expectation: Expectation) -> str:
        own, judged, _ = super().reason(score, scores, expectation).partition(_JUDGED)
        return f"{own.strip()} The judge read the answer from its drawing." if judged else own

    def leaves_to_judge(self, turn: Turn, reply: Reply) -> bool:
        has_words = bool(answer_of(reply.parts).strip() or _recordings(reply))
        return DYNAMIC not in turn.expectation.answer and has_words and _written_choice(turn, reply) is None

    async def judge(self, case: "Case", judge: "Judge") -> Rating:
        if DYNAMIC in case.turn.expectation.answer:
            return await super().judge(case, judge)
        return await self._judged(case.turn.expectation.answer, case, judge)

    async def _judged(self, answer: str, case: "Case", judge: "Judge") -> Rating:
        """By rule if possible, first from the written words and then from the spoken ones, and else by the judge."""
        if (chosen := _written_choice(case.turn, case.reply)) is not None:
            return _compared(chosen, answer)
        spoken = " ".join([(await judge.reader.read(part)).spoken for part in _recordings(case.reply)]).strip()
        heard = f" It says “{shorten(spoken, 120)}”" if spoken else ""
        chosen = committed(spoken, options_in(case.question)) if spoken else None
        # A spoken C may be written down as "See", and an E as "B".
        if re.fullmatch(r"\W*\w\W*", spoken) or (chosen is None and 0 < len(spoken.split()) <= 2):
            return Rating(None, f"So short an answer is easily misheard.{heard}")
        if not (words := f"{answer_of(case.reply.parts)}\n{spoken}".strip()):
            return Rating(None, _NO_WORDS)
        if chosen is None:
            chosen = await judge.choice(case.question, words)
        rating = Rating(None, _NOT_PLAIN) if chosen is None else _compared(chosen, answer)
        return Rating(rating.value, rating.reason + heard)

    def _rated(self, answer: str, turn: Turn, reply: Reply) -> Rating:
        if (chosen := _written_choice(turn, reply)) is not None:
            return _compared(chosen, answer)
        if _recordings(reply):
            return Rating(None, "Its answer may be in its recording, which a judge can hear.")
        return Rating(None, _NOT_PLAIN if answer_of(reply.parts).strip() else _NO_WORDS)


def _written_choice(turn: Turn, reply: Reply) -> set[str] | None:
    if not (words := answer_of(reply.parts)).strip() and output_counts(reply.parts):
        return None
    return committed(words, options_in(text_of(turn.prompt.parts)))


def _compared(chosen: set[str], answer: str) -> Rating:
    if chosen == (right := set(re.findall("[A-G]", answer))):
        return Rating(1.0, f"Chose {listed(sorted(right))}.")
    return Rating(0.0, f"Chose {listed(sorted(chosen)) or 'no option'}, not {listed(sorted(right))}.")


def _recordings(reply: Reply) -> list[Media]:
    sounds = [part for part in reply.parts if isinstance(part, Media) and part.modality is Modality.AUDIO]
    return [sound for sound in sounds if sound.kind != "music"]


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
