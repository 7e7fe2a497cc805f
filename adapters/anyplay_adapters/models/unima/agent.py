"""One turn of UniMA: reads the inputs, computes, plans, checks the plan, and makes the outputs."""

from anyplay_adapters.models.unima import analysis, checking, generating, plan_rules, planning, reading
from anyplay_adapters.models.unima.context import StepContext
from anyplay_adapters.models.unima.describing import full_text, phrase
from anyplay_adapters.models.unima.options import Options
from anyplay_adapters.models.unima.state import Answer, Draft, Fault, Stage, TurnState
from anyplay_adapters.protocol import Details, ModelError
from anyplay_adapters.readers.excerpts import sentences, words
from anyplay_adapters.runtime.composite import CompositeRequest, Resources
from anyplay_adapters.runtime.json_replies import Unreadable
from anyplay_adapters.runtime.worker_client import OnEvent
from anyplay_sessions.wording import count, shorten


class Agent:
    """Runs UniMA's steps for one turn, and retries those that the Checker faults."""

    def __init__(self, job: CompositeRequest, resources: Resources, options: Options, emit: OnEvent) -> None:
        self._context = StepContext(job, resources, options, emit, reading.initial_state(job))

    async def run(self) -> None:
        context, state = self._context, self._context.state
        await self._plan()
        given = [f"Request: {state.request}", *(f"{each.id}, {each.label}: {each.text}" for each in state.known)]
        await context.emit(Details(given="\n\n".join(given), raw=_report(state)))
        failure = None
        for draft in state.drafts:
            try:
                await generating.deliver(context, draft)
            except Exception as error:  # whatever a tool fails with, the other outputs can still be made
                failure = failure or ModelError(f"Could not make {phrase(draft.content)}. {error}")
        if failure:
            raise failure

    async def _plan(self) -> None:
        """Plans, checks and retries, and keeps the drafts with the fewest faults."""
        context, state = self._context, self._context.state
        retries = context.options.retries if context.options.verification else 0
        faults = await self._attempt(context, Stage.READING, [], last=not retries)
        best = (faults, state.drafts)
        for attempt in range(1, retries + 1):
            if not faults:
                break
            step = await checking.judge(context, faults)
            await context.step(f"Judger: back to step {step}", _lines(faults))
            before, retry = (faults, state.drafts), context.for_retry(attempt, _lines(faults))
            faults = await self._attempt(retry, step, faults, last=attempt == retries)
            if state.drafts and (len(faults) < len(best[0]) or not best[1]):
                best = (faults, state.drafts)
            if state.drafts and (faults, state.drafts) == before:
                break  # the planner stands by it
        if not best[1]:
            raise ModelError(f"The planner gave no usable plan. {faults[0].text}")
        faults, state.drafts = best
        for fault in faults:
            await context.notice(f"Unresolved fault: {fault.text}")

    async def _attempt(self, context: StepContext, start: Stage, faults: list[Fault], *, last: bool) -> list[Fault]:
        """Runs the steps from `start`, and returns the new faults. Only that step is told of the old ones."""
        state, faulty = context.state, {fault.draft for fault in faults}
        kept = [draft for at, draft in enumerate(state.drafts) if at not in faulty]
        state.drafts = []
        try:
            if start < Stage.PLANNING:
                await self._gather_evidence(context, start)
                context = self._context
            if start < Stage.PLANNING or None in faulty:
                context, kept = await self._list_outputs(context, again=start is Stage.PLANNING), []
            faults = checking.check_outputs(self._context) if context.options.verification else []
            if last or not faults:
                await self._draft_all(context, kept)
        except Unreadable as error:
            await context.step("The planner's answer cannot be read", error.raw)
            return [Fault(str(error), Stage.PLANNING if state.restated else Stage.READING)]
        return await self._check_drafts(faults) if context.options.verification else []

    async def _gather_evidence(self, context: StepContext, start: Stage) -> None:
        if start is Stage.READING:
            await reading.read_inputs(context)
        if context.options.reasoning:
            await analysis.analyse(context if start is Stage.ANALYSIS else self._context)

    async def _list_outputs(self, context: StepContext, *, again: bool) -> StepContext:
        """Lists the outputs, and returns the context for drafting them: without the fault, if rules repaired it."""
        state = self._context.state
        await context.progress("Planning")
        if again and state.specs and checking.check_outputs(self._context):
            context, state.specs = self._context, plan_rules.repaired(state.request, state.specs)
        else:
            state.specs = await planning.list_outputs(context)
        listing = "\n".join(f"{spec.make}: {spec.of}" for spec in state.specs)
        await context.step(f"3. Tool list: {count(len(state.specs), 'output')}", listing)
        return context

    async def _check_drafts(self, faults: list[Fault]) -> list[Fault]:
        context = self._context
        await context.progress("Checking the plan")
        try:
            faults = faults + (await checking.check(context) if context.state.drafts else [])
        except Unreadable as error:
            await context.notice(f"The plan went unchecked. {error}")
            return faults
        await context.step(f"Checker: {'failed' if faults else 'passed'}", _lines(faults))
        return faults

    async def _draft_all(self, context: StepContext, kept: list[Draft]) -> None:
        """Drafts every listed output that has no draft in `kept`."""
        drafts: list[Draft] = []
        for spec in context.state.specs:
            if not (draft := next((draft for draft in kept if draft.spec is spec), None)):
                await context.progress(f"Drafting the {spec.make}")
                draft = await planning.Drafter(context, spec, drafts, alone=len(context.state.specs) == 1).draft()
                await context.step(f"3. Drafted {phrase(draft.content)}", shorten(full_text(draft.content), 600))
            drafts.append(draft)
        context.state.drafts = drafts
        await context.step("4. The report", _report(context.state))


def _lines(faults: list[Fault]) -> str:
    return "\n".join(fault.text for fault in faults)


def _report(state: TurnState) -> str:
    """The plan as text. A claim is tied to the evidence with which it shares words beyond the request's."""
    lines = []
    for number, draft in enumerate(state.drafts, 1):
        uses = ", ".join(draft.uses) or "the request"
        lines.append(f"{number}. {draft.modality.label}: {phrase(draft.content)} ← {uses}")
        for claim in sentences(draft.content.text) if isinstance(draft.content, Answer) else ():
            sources = [each.id for each in state.known if (words(claim) - words(state.request)) & words(each.text)]
            lines.append(f"   {claim} ← {', '.join(sources) or 'no evidence; the planner alone'}")
    return "\n".join(lines)
