"""One turn of UniMA: plans, gathers what the plan asks for, checks the plan, and carries it out."""

import asyncio

from anyplay_adapters.models.unima import checking, history, planner, transcript, writing
from anyplay_adapters.models.unima.checking import Fault
from anyplay_adapters.models.unima.context import Context, Item
from anyplay_adapters.models.unima.options import Options
from anyplay_adapters.models.unima.tool import Finding, Made, Stage, StepFailed, Tool
from anyplay_adapters.models.unima.tools.inspect import Inspect
from anyplay_adapters.protocol import Details, ModelError, Output, Text
from anyplay_adapters.runtime.calls import GREEDY, Decoding
from anyplay_adapters.runtime.composite import CompositeRequest, Resources
from anyplay_adapters.runtime.json_replies import Unreadable
from anyplay_adapters.runtime.worker_client import OnEvent
from anyplay_sessions.errors import BadInput
from anyplay_sessions.media import intake
from anyplay_sessions.parts import Modality
from anyplay_sessions.wording import count

_RETRY_TEMPERATURE = 0.7


class Agent:
    """Runs UniMA's steps for one turn. A faulty plan goes back to the planner, and is never rewritten."""

    def __init__(self, job: CompositeRequest, resources: Resources, options: Options, emit: OnEvent) -> None:
        self._context = Context(job, resources, options, emit, seed=job.seed)
        self._done: list[Tool] = []  # the steps that have gathered evidence
        self._steps: list[Tool] = []  # of the latest plan

    async def run(self) -> None:
        context = self._context
        await history.recall(context)
        if not context.options.reasoning and context.attached:
            await Inspect([item.number for item in context.attached], context.request).run(context)
        outputs = await self._checked_plan()
        report = _report(context, outputs)
        await context.step("4. The report", report)
        raw = f"{planner.as_json([*self._done, *outputs])}\n\n{report}"
        await context.emit(Details(given=await transcript.for_planning(context), raw=raw))
        failure = None
        for step in outputs:
            context.others = [other.summary() for other in outputs if other is not step]
            try:
                await self._deliver(step)
            except Exception as error:  # whatever a tool fails with, the other outputs can still be made
                failure = failure or ModelError(f"Could not make {step.summary()}. {error}")
        if failure:
            raise failure

    async def _checked_plan(self) -> list[Tool]:
        """The steps that give outputs. If no plan passes, those of the last one that had any."""
        context, options = self._context, self._context.options
        faults = await self._attempt("", GREEDY)
        outputs = self._outputs()
        for attempt in range(1, options.retries + 1 if options.verification else 0):
            if not faults:
                break
            stage = await checking.judge(context, faults)
            told = " ".join(fault.text for fault in faults)
            await context.step(f"Judger: back to step {stage}", told)
            self._forget(stage)
            remark = (
                f"Your last plan: {planner.as_json(self._steps)}\nIts fault: {told}\nPlan again, without that fault."
            )
            draw = GREEDY if attempt == 1 else Decoding(_RETRY_TEMPERATURE, context.job.seed + attempt)
            faults = await self._attempt(remark, draw)
            outputs = self._outputs() or outputs
        if not outputs:
            raise ModelError(f"The planner gave no usable plan. {faults[0].text}")
        await context.notice(*(f"Unresolved fault: {fault.text}" for fault in faults))
        return outputs

    def _outputs(self) -> list[Tool]:
        return [step for step in self._steps if step.stage is Stage.PLANNING]

    def _forget(self, stage: Stage) -> None:
        """Drops the evidence of that step and the later ones."""
        context = self._context
        if context.options.reasoning and stage < Stage.PLANNING:
            self._done = [step for step in self._done if step.stage < stage]
            context.evidence = [each for each in context.evidence if each.item and stage is Stage.ANALYSIS]

    async def _attempt(self, remark: str, draw: Decoding) -> list[Fault]:
        """Gets a plan and gathers its evidence. Steps that were written without that evidence are asked for again."""
        context, verifies = self._context, self._context.options.verification
        try:
            faults = await self._plan(Stage.READING, remark, draw)
            for stage in (Stage.READING, Stage.ANALYSIS):
                due = [step for step in self._steps if step.stage is stage and step not in self._done]
                if faults or not due:
                    continue
                for step in due:
                    await step.run(context)
                    self._done.append(step)
                later = [step for step in self._steps if step.stage > stage]
                if not self._outputs() or any(step.holds_content for step in later):
                    faults = await self._plan(Stage(stage + 1), "", draw)
        except Unreadable as error:
            await context.step("The planner's answer cannot be read", error.raw)
            self._steps, faults = [], [Fault(str(error), Stage.PLANNING)]
        except StepFailed as error:
            faults = [Fault(str(error), Stage.ANALYSIS)]
        if not faults and not self._outputs():
            faults = [Fault("The plan gives the user nothing.", Stage.PLANNING)]
        if verifies:
            faults = faults or await checking.review(context, self._outputs())
            await context.step(f"Checker: {'failed' if faults else 'passed'}", "\n".join(each.text for each in faults))
        return faults

    async def _plan(self, start: Stage, remark: str, draw: Decoding) -> list[Fault]:
        context = self._context
        plan = await planner.plan(context, start, remark, draw)
        self._steps, context.language = plan.steps, plan.language
        await context.step(f"3. Plan: {count(len(plan.steps), 'step')}", "\n".join(map(planner.as_json, plan.steps)))
        return await checking.check(context, plan.steps, self._done) if context.options.verification else []

    async def _deliver(self, step: Tool) -> None:
        """Runs a step, and adds what it made to the reply."""
        context = self._context
        await context.progress(f"Making {step.summary()}")
        if not (made := await step.run(context)):
            return
        await context.step(f"Made {step.summary()}", f"Tool: {made.by}")
        if context.options.verification:
            made = await self._checked(step, made)
        if context.is_english and made.modality is not Modality.CODE:
            gap = "\n\n" if context.said and context.said[-1] else ""
            await context.emit(Text(f"{gap}{history.announcement(step.summary())}\n\n"))
        await context.emit(Output(made.modality.value, str(made.path), made.kind, planner.as_json(step), made.by))
        context.media.append(Item(len(context.media) + 1, made.modality, path=made.path, summary=step.summary()))
        context.said.append("")  # the next words need no gap before them
        if made.shortfall:
            await writing.tell(context, made.shortfall)

    async def _checked(self, step: Tool, made: Made) -> Made:
        context = self._context
        await context.progress("Checking what was made")
        finding = await self._inspect(step, made)
        if finding.passes is False and step.varies:
            await context.step("Checked what was made: failed, so trying another seed", finding.text)
            context.seed += 1
            made = await step.run(context) or made
            finding = await self._inspect(step, made)
        result = {True: "passed", False: "failed", None: "could not tell"}[finding.passes]
        await context.step(f"Checked what was made: {result}", finding.text)
        if not finding.passes:
            outcome = "could not be checked" if finding.passes is None else "failed its check"
            await context.notice(f"The {made.modality.label} {outcome}. {finding.text}")
        return made

    async def _inspect(self, step: Tool, made: Made) -> Finding:
        try:
            opened = await asyncio.to_thread(intake.check, made.path, from_user=False)
        except BadInput as error:
            return Finding(False, str(error))
        opens = Finding(True, f"It opens as {opened.language or opened.format.upper()}.")
        return await step.check(self._context, made) or opens


def _report(context: Context, outputs: list[Tool]) -> str:
    """Each output at its place, and the evidence that it was planned or will be written with."""
    lines = [f"{number}. {step.name()}: {step.summary()}" for number, step in enumerate(outputs, 1)]
    evidence = ", ".join(each.label for each in context.evidence) or "none; the dialogue and the planner alone"
    return "\n".join([*lines, f"Evidence: {evidence}"])
