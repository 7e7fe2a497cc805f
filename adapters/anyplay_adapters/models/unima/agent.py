"""One turn of UniMA: plans, gathers what the plan asks for, checks the plan, and carries it out."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from anyplay_adapters.models.unima import checking, history, planner, transcript, writing
from anyplay_adapters.models.unima.checking import Stage
from anyplay_adapters.models.unima.context import Context, Item
from anyplay_adapters.models.unima.options import Options
from anyplay_adapters.models.unima.planner import Plan
from anyplay_adapters.models.unima.tool import Finding, Made, StepFailed, Tool
from anyplay_adapters.models.unima.tools.compute import Compute
from anyplay_adapters.models.unima.tools.inspect import Inspect
from anyplay_adapters.protocol import Details, ModelError, Output, Text
from anyplay_adapters.runtime.calls import GREEDY, Decoding
from anyplay_adapters.runtime.composite import CompositeRequest, Resources
from anyplay_adapters.runtime.json_replies import Unreadable
from anyplay_adapters.runtime.worker_client import OnEvent, is_outage
from anyplay_sessions.errors import BadInput
from anyplay_sessions.media import intake
from anyplay_sessions.parts import Modality
from anyplay_sessions.wording import count

_RETRY_TEMPERATURE = 0.7
_T = TypeVar("_T")


class Agent:
    """Runs UniMA's steps for one turn. What is faulty goes back to the planner, and is never rewritten."""

    def __init__(self, job: CompositeRequest, resources: Resources, options: Options, emit: OnEvent) -> None:
        self._context = Context(job, resources, options, emit, seed=job.seed)
        self._retries = options.retries if options.verification else 0
        self._gathered: dict[Stage, Tool] = {}

    async def run(self) -> None:
        context = self._context
        await history.recall(context)
        given = await transcript.for_planning(context)
        if not context.options.reasoning and context.attached:
            await Inspect([item.number for item in context.attached], context.request).run(context)
        plan = await self._checked_plan()
        evidence = ", ".join(each.label for each in context.evidence) or "none; the dialogue and the planner alone"
        report = f"{_listing(plan)}\nEvidence: {evidence}"
        await context.step("4. The report", report)
        await context.emit(Details(given=given, raw=f"{planner.as_json(plan)}\n\n{report}"))
        tools, failures = planner.all_tools(), []
        for wanted in plan.outputs:
            context.brief, context.others = wanted.of, [other for other in plan.outputs if other is not wanted]
            try:
                await self._deliver(tools[tools[wanted.tool].stands_for(context)])
            except Exception as error:  # whatever a tool fails with, the other outputs can still be made
                is_not_ours = isinstance(error, ModelError) and is_outage(error)
                failures.append(error if is_not_ours else ModelError(f"Could not make {wanted}. {error}"))
        if failures:
            raise failures[0]

    async def _checked_plan(self) -> Plan:
        context, plan = self._context, await self._plan("")
        await self._gather(plan, Stage.PLANNING, "")
        for attempt in range(self._retries + 1 if context.options.verification else 0):
            if not (fault := await checking.review(context, plan, self._gathered.values())):
                await context.step("Checker: passed")
                break
            await context.step("Checker: failed", fault.text)
            if attempt == self._retries:
                await context.notice(f"Unresolved fault: {fault.text}")
                break
            stage = fault.stage or await checking.judge(context, fault)
            await context.step(f"Judger: back to step {stage}", fault.text)
            if stage is Stage.PLANNING:
                plan = await self._plan(_sent_back(planner.as_json(plan), fault.text))
            await self._gather(plan, stage, fault.text)
        return plan

    async def _plan(self, remark: str) -> Plan:
        context = self._context
        await context.progress("Planning")
        ask, check = partial(planner.plan, context), partial(checking.fault_in_plan, context)
        plan: Plan = await self._until_sound(Stage.PLANNING, ask, check, remark)
        context.language = plan.language
        await context.step(f"3. Plan: {count(len(plan.outputs), 'output')}", _listing(plan))
        return plan

    async def _gather(self, plan: Plan, redo: Stage, fault: str) -> None:
        """Gets the evidence that the plan asks for and lacks. The step `redo` runs anew, and so do those after it."""
        context = self._context

        async def run(step: Tool) -> str:
            try:
                if not (found := await checking.fault_in_step(context, step)):
                    await step.run(context)
            except StepFailed as error:
                return str(error)
            return found

        for stage, tool, asked in ((Stage.READING, Inspect, plan.inspect), (Stage.ANALYSIS, Compute, plan.compute)):
            is_due = stage is redo or (asked and stage not in self._gathered)
            if is_due and context.options.reasoning and tool.applies(context):
                self._gathered = {done: step for done, step in self._gathered.items() if done < stage}
                context.evidence = [each for each in context.evidence if each.item and stage is Stage.ANALYSIS]
                remark = f"An earlier attempt had this fault: {fault}" if stage is redo else ""
                self._gathered[stage] = await self._until_sound(
                    stage, partial(planner.step, context, tool), run, remark
                )

    async def _until_sound(
        self,
        stage: Stage,
        ask: Callable[[str, Decoding], Awaitable[_T]],
        check: Callable[[_T], Awaitable[str]],
        remark: str = "",
    ) -> _T:
        """The planner's answer, which goes back with its fault up to `retries` times."""
        context, answer = self._context, None
        for attempt in range(self._retries + 1):
            draw = GREEDY if attempt < 2 else Decoding(_RETRY_TEMPERATURE, context.job.seed + attempt)
            try:
                answer = await ask(remark, draw)
                raw, fault = planner.as_json(answer), await check(answer)
                if not fault:
                    return answer
            except Unreadable as error:
                raw, fault = error.raw, str(error)
            if attempt < self._retries:
                await context.step("Checker: failed", f"{fault}\n{raw}")
                await context.step(f"Judger: back to step {stage}")
            remark = _sent_back(raw, fault)
        if answer is None:
            raise ModelError(f"The planner gave no usable plan. {fault}")
        await context.notice(f"Unresolved fault: {fault}")
        return answer

    async def _deliver(self, tool: type[Tool]) -> None:
        """Gets a step's arguments, runs it, and adds what it made to the reply."""
        context = self._context
        await context.progress(f"Using {tool.name()}")
        ask, check = partial(planner.step, context, tool), partial(checking.fault_in_step, context)
        step = await self._until_sound(Stage.PLANNING, ask, check) if tool.has_arguments(context) else tool()
        step = await step.completed(context)
        await context.progress(f"Making {step.summary()}")
        if not (made := await step.run(context)):
            return
        await context.step(f"Made {step.summary()}", f"Tool: {made.by}\n{planner.arguments_of(step)}")
        if context.options.verification:
            made = await self._checked(step, made)
        if context.is_english and made.modality is not Modality.CODE:
            gap = "\n\n" if context.said and context.said[-1] else ""
            await context.emit(Text(f"{gap}{history.announcement(step.summary())}\n\n"))
        await context.emit(Output(made.modality.value, str(made.path), made.kind, planner.as_json(step), made.by))
        context.media.append(
            Item(len(context.media) + 1, made.modality, path=made.path, summary=step.summary(), tool=step.name())
        )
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


def _sent_back(answer: str, fault: str) -> str:
    return f"Your last answer: {transcript.ends(answer, 1200)}\nIts fault: {fault}\nAnswer again, without that fault."


def _listing(plan: Plan) -> str:
    return "\n".join(f"{number}. {each.tool}: {each.of}" for number, each in enumerate(plan.outputs, 1))
