"""Writes `index.html`: one page with the media inside, which runs no script and fetches nothing."""

import base64
import mimetypes
from html import escape

from anyplay_sessions.dialogue import Reply, Score, Status, Turn, Vote
from anyplay_sessions.formats.samples import ExportJob, Sample
from anyplay_sessions.markdown.fences import caption
from anyplay_sessions.markdown.web import to_html
from anyplay_sessions.media import images, saving
from anyplay_sessions.metrics import USER_VERDICT, all_metrics, cautions, in_order, self_referenced, title
from anyplay_sessions.naming import short_name
from anyplay_sessions.parts import Code, Damaged, Media, Modality, Part, Parts, Reasoning, Text, summary
from anyplay_sessions.verdicts import Verdict, ruling_on
from anyplay_sessions.wording import count, file_size

_LARGEST_FILE = 50_000_000
_SYMBOLS = {Verdict.PASS: "✓", Verdict.FAIL: "✗", Verdict.UNSURE: "?", Verdict.PENDING: "…"}
_HEAD = """<!doctype html>
<html><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data:; media-src data:; style-src 'unsafe-inline'">
<title>Anyplay dialogues</title>
<style>
:root { color-scheme: light dark; font: 15px/1.45 system-ui, sans-serif }
body { max-width: 1100px; margin: 2em auto; padding: 0 1em; overflow-wrap: anywhere }
h2 { margin: 2em 0 0 } p { margin: .4em 0 } small { display: block; opacity: .7 }
.prompt, .reply { padding: .6em .9em; border-radius: 10px; min-width: 0 }
.prompt { background: #6673ee1f; margin: 1.2em 0 .6em } .reply { border: 1px solid #8884 }
.replies { display: grid; gap: .6em; grid-template-columns: repeat(auto-fit, minmax(250px, 1fr)) }
img, video, audio { max-width: 100%; max-height: 320px; display: block; margin: .4em 0 }
pre { background: #8882; padding: .6em; border-radius: 6px; white-space: pre-wrap }
code { direction: ltr; unicode-bidi: isolate }
ol { list-style: none; padding: 0 } ol > li { display: flex; gap: .4em; align-items: baseline }
ol > li > span { flex: none } ol > li > div { min-width: 0 }
table { border-collapse: collapse } td, th { border: 1px solid #8884; padding: .2em .6em }
.score { display: inline-block; background: #8882; border-radius: 6px; padding: 0 .5em; margin: .3em .3em 0 0 }
.note, .unsure { color: light-dark(#8a5d00, #e3b341) } .pass { color: light-dark(#1a7f37, #56d364) }
.fail { color: light-dark(#c62828, #ff7b72) } .lead { font-size: 1.15em } details { margin: .4em 0 }
.results { width: fit-content; max-width: 100%; max-height: 70vh; overflow: auto; overflow-wrap: normal }
.figure { text-align: right }
.results th { position: sticky; top: 0; background: Canvas } .results th:not(.figure) { text-align: left }
</style>
"""


def anchor(prompt_id: str) -> str:
    return f"turn-{escape(prompt_id)}"


def badge(verdict: Verdict) -> str:
    return f"<b class={verdict}>{_SYMBOLS[verdict]}&nbsp;{verdict.label}</b>"


def write(job: ExportJob, opening: str = "") -> None:
    """`opening` is HTML to put ahead of the dialogues."""
    job.target.write("index.html", _HEAD + opening, more=True)
    for sample in job.samples():
        system = f"<small>System prompt: {escape(sample.system_prompt)}</small>" if sample.system_prompt else ""
        heading = f"<h2>{escape(sample.name)}</h2><small>{count(len(sample.turns), 'turn')}</small>{system}\n"
        job.target.write("index.html", heading, more=True)
        for number, turn in enumerate(sample.turns, 1):
            job.target.write("index.html", _Turn(job, sample, number, turn).html(), more=True)
        job.report.exported += 1


def _reason(score: Score) -> str:
    lines = [score.why_none or score.explanation, *(f"{i.label}: {i.reason}" for i in score.items if i.reason)]
    said = "<br>".join(escape(line) for line in lines if line)
    return f"<p><b>{escape(title(score.metric))}</b> {said}</p>" if said else ""


class _Turn:
    def __init__(self, job: ExportJob, sample: Sample, number: int, turn: Turn) -> None:
        self._job, self._sample, self._number, self._turn = job, sample, number, turn

    def html(self) -> str:
        expectation = self._turn.expectation
        by = [f" (by {escape(o.model)})" if o else "" for o in (expectation.reference_from, expectation.points_from)]
        expected = [
            f"<p>Answer: {escape(expectation.answer)}</p>" if expectation.answer else "",
            f"<p>Points{by[1]}:</p>" if expectation.points else "",
            *(f"<li>{escape(point)}</li>" for point in expectation.points),
            f"<p>Reference{by[0]}:</p>{self._parts(expectation.reference)}" if expectation.reference else "",
        ]
        details = f"<details><summary>Expectation</summary>{''.join(expected)}</details>" if any(expected) else ""
        prompt = f"<div class=prompt><b>Turn {self._number}</b>{self._parts(self._turn.prompt.parts)}{details}</div>"
        counted = self._turn.counted()
        replies = "".join(self._reply(counted[key]) for key in self._job.run_titles if key in counted)
        votes = "".join(f"<p>{escape(self._vote(vote))}</p>" for vote in self._turn.votes)
        return f'<div id="{anchor(self._turn.prompt.id)}">{prompt}<div class=replies>{replies}</div>{votes}</div>\n'

    def _vote(self, vote: Vote) -> str:
        counted, names = self._turn.counted().values(), {}
        for reply in self._turn.replies:
            name = self._job.run_titles[reply.run.id]
            names[reply.id] = name if reply in counted else f"{name} (another try)"
        a, b = names[vote.a], names[vote.b]
        words = {"a": f"{a} over {b}", "b": f"{b} over {a}", "tie": f"{a} and {b} tie"}
        return f"{'Blind vote' if vote.blind else 'Vote'}: {words.get(vote.outcome, f'{a} and {b} are both bad')}."

    def _reply(self, reply: Reply) -> str:
        scores, chips = self._turn.scores[reply.id], ""
        own = self_referenced(self._turn.expectation, reply.run.model)
        for score in (scores[name] for name in all_metrics() if name in scores and name not in own):
            value = "not scored" if score.value is None else f"{100 * score.value:.0f}"
            notes = f" ({escape(cautions(score))})" if cautions(score) else ""
            chips += f"<span class=score>{escape(title(score.metric))} <b>{value}</b>{notes}</span>"
        reasons = "".join(_reason(scores[name]) for name in in_order(scores) if name not in (*own, USER_VERDICT))
        chips += f"<details><summary>Reasons</summary>{reasons}</details>" if reasons else ""
        ruling = ruling_on(self._turn, reply)
        verdict = f"<p>{badge(ruling.verdict)} {escape(ruling.reason)}</p>" if ruling else ""
        judges = ", ".join(dict.fromkeys(short_name(score.judge) for score in scores.values() if score.judge))
        status = "" if reply.status is Status.COMPLETE else f"{reply.status.capitalize()}. {reply.error or ''}"
        notes = "".join(f"<p class=note>{escape(note)}</p>" for note in (status, *reply.notices) if note)
        facts = f"<small>Mode {escape(reply.mode)}{f' · judge {escape(judges)}' if judges else ''}</small>"
        name = escape(self._job.run_titles[reply.run.id])
        return f"<div class=reply><b>{name}</b>{self._parts(reply.parts)}{notes}{verdict}{chips}{facts}</div>"

    def _parts(self, parts: Parts) -> str:
        return "".join(map(self._part, parts))

    def _part(self, part: Part) -> str:
        match part:
            case Text():
                return to_html(part.text)
            case Reasoning():
                return f"<details><summary>Reasoning</summary>{to_html(part.text)}</details>"
            case Code():
                return f"<small>{escape(caption(part))}</small><pre>{escape(part.text)}</pre>"
            case Damaged():
                return f"<p class=note>A damaged {part.modality.label}: {escape(part.problem)}</p>"
            case Media():
                return self._media(part)

    def _media(self, media: Media) -> str:
        files, name = self._job.library.files, escape(media.name)
        if not files.has(media.file) or media.size > _LARGEST_FILE:
            why = f"is over {file_size(_LARGEST_FILE)}" if files.has(media.file) else "is missing"
            self._job.report.leave_out(self._sample, self._number, f"A file that {why}.")
            return f"<p class=note>{name} {why}.</p>"
        source = images.portable(files, media).path if media.modality is Modality.IMAGE else files.path(media.file)
        if not (path := self._job.target.shareable(source)):
            return f"<p class=note>{name} is held back, as its metadata could not be removed.</p>"
        shown = media.modality in (Modality.IMAGE, Modality.AUDIO, Modality.VIDEO)
        kind = mimetypes.guess_type(path)[0] or ""
        kind = kind if shown and kind.startswith(("image/", "audio/", "video/")) else "application/octet-stream"
        data = f"data:{kind};base64,{base64.b64encode(path.read_bytes()).decode()}"
        made_by = f"<small>Made by {escape(media.made_by)}</small>" if media.made_by else ""
        if media.modality is Modality.IMAGE:
            return f'<img alt="{name}" src="{data}">{made_by}'
        if shown:
            return f'<{media.modality} controls src="{data}"></{media.modality}>{made_by}'
        link = f'<a download="{escape(saving.suggested_name(media))}" href="{data}">{name}</a>'
        return f"<p>{link} ({escape(summary(media))})</p>{made_by}"
