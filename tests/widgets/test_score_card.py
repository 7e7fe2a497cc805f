"""The card beside a reply, and the line that it gives as a verdict's reason."""

import pytest
from msgspec.structs import replace

from anyplay.scoring.instant import derived_scores
from anyplay_sessions.dialogue import (
    OWN_JUDGE,
    STAND_IN,
    Expectation,
    Prompt,
    Reply,
    Run,
    Score,
    ScoreItem,
    Status,
    Turn,
)
from anyplay_sessions.media.intake import take_in
from anyplay_sessions.parts import Code, Modality, Text
from anyplay_sessions.verdicts import ruling_on
from anyplay_widgets.scores.facts_view import FactsView
from anyplay_widgets.scores.score_card import ScoreCard
from support import samples
from support.driving import until
from support.qt import button, words

REPLY = Reply("r", "s", "p", Run("m"), "auto", 0, "", Status.COMPLETE, (Text("Here"), Code("1")))
POINTS = Expectation(points=("Three apples.", "A blue cup."))


def turn_with(expectation, *scores):
    known = {score.metric: score for score in scores}
    known |= {score.metric: score for score in derived_scores(known)}
    return Turn(Prompt("p", "s", None, (), "auto", ""), expectation, replies=(REPLY,), scores={"r": known})


def points(judge, first, second):
    return (
        Score("point_1", first, "j/1", judge=judge, explanation="“Three apples.” There are four."),
        Score("point_2", second, "j/1", judge=judge, why_none="The cup is hidden." if second is None else ""),
    )


@pytest.mark.parametrize(
    ("turn", "reason"),
    [
        (turn_with(Expectation(wanted={Modality.IMAGE: 2})), "Gave 1 code block, not 2 images."),
        (turn_with(Expectation(wanted={Modality.CODE: 1})), "Gave 1 code block, as wanted."),
        (turn_with(POINTS), "No judge has scored its evaluation points."),
        (turn_with(POINTS, *points("chat", 0.2, 1.0)), "1 of 5 for “Three apples.” There are four."),
        (turn_with(POINTS, *points("chat", 0.0, None)), "The cup is hidden."),
        (turn_with(POINTS, *points("chat", 0.8, 1.0)), "Meets all 2 points."),
    ],
)
def test_a_reason_is_one_plain_line(turn, reason):
    assert ruling_on(turn, REPLY).reason == reason


async def test_marks_show_while_the_scores_are_folded_and_a_new_card_stays_unfolded(host):
    turn = turn_with(POINTS, Score("gq", 0.5, "j/1", judge="j", marks=(STAND_IN, OWN_JUDGE)))
    cards = [host.add(ScoreCard(host.context)) for _ in range(2)]
    cards[0].show_scores(turn, REPLY)
    await until(lambda: "stand-in · judges itself" in words(cards[0]))
    assert "Generation quality" not in words(cards[0])
    button(cards[0], "Show or hide the scores").click()
    cards[1].show_scores(turn, REPLY)
    await until(lambda: "Generation quality\n50" in words(cards[1]))


async def test_the_card_shows_each_fact_and_marks_what_was_found(host, tmp_path):
    disc = take_in(host.context.files, samples.disc(tmp_path / "disc.png", "blue"))
    fact = ScoreItem("Number of <b>apple: 3", 0.0, "Counted 1.", image=1, boxes=((0.1, 0.1, 0.9, 0.9),))
    scores = Score("point_1", 0.0, "j/1", judge="local", items=(fact,)), Score("point_2", 1.0, "j/1", judge="local")
    card = host.add(ScoreCard(host.context))
    card.show_scores(turn_with(POINTS, *scores), replace(REPLY, parts=(disc,)))
    await until(lambda: "Fail" in words(card))
    button(card, "Show or hide the scores").click()
    await until(lambda: "✗ Number of <b>apple: 3\nCounted 1." in words(card))
    picture = card.findChild(FactsView).picture
    await until(lambda: not picture.image.isNull())
    edge = picture.image.pixelColor(picture.image.width() // 10, picture.image.height() // 2)
    assert edge.red() > 2 * edge.green()
