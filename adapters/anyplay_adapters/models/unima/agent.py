"""One turn of UniMA: the four steps of the evidence chain, its verification, and the making."""

from anyplay_adapters.models.unima import analysis, checking, generating, planning, reading, wants
from anyplay_adapters.models.unima.context import StepContext
from anyplay_adapters.models.unima.describing import phrase, substance
from anyplay_adapters.models.unima.options import Options
from anyplay_adapters.models.unima.report import Case, Fault, Item, Words
from anyplay_adapters.protocol import Details, ModelError
from anyplay_adapters.readers.excerpts import sentences, words
from anyplay_adapters.runtime.composite import CompositeRequest, Resources
from anyplay_adapters.runtime.json_replies import Unreadable
from anyplay_adapters.runtime.worker_client import OnEvent
from anyplay_sessions.wording import count, shorten


class Agent:
    def __init__(self, job: CompositeRequest, resources: Resources, options: Options, emit: OnEvent) -> None:
        self._desk = StepContext(job, resources, options, emit, reading.open_case(job))

    async def run(self) -> None:
        context, case = self._desk, self._desk.case
        await self._reason()
        given = [f"Request: {case.request}", *(f"{each.id}, {each.label}: {each.text}" for each in case.known)]
        await context.emit(Details(given="\n\n".join(given), raw=_report(case)))
        failure = None
        for item in case.items:
            try:
                await generating.deliver(context, item)
            except Exception as error:  # whatever a tool fails with, the other outputs can still be made
                failure = failure or ModelError(f"Could not make {phrase(item.content)}. {error}")
        if failure:
            raise failure

    async def _reason(self) -> None:
        """Ends with the soundest report in the case."""
        context, case = self._desk, self._desk.case
        retries = context.options.retries * context.options.verification
        faults = await self._chain(context, 1, [], last=not retries)
        best = (faults, case.items)
        for attempt in range(1, retries + 1):
            if not faults:
                break
            step = await checking.judge(context, faults)
            await context.step(f"Judger: back to step {step}", _lines(faults))
            before = (faults, case.items)
            faults = await self._chain(context.again(attempt, _lines(faults)), step, faults, last=attempt == retries)
            if case.items and (len(faults) < len(best[0]) or not best[1]):
                best = (faults, case.items)
            if case.items and (faults, case.items) == before:
                break  # the planner stands by it
        if not best[1]:
            raise ModelError(f"The planner gave no usable plan. {faults[0].text}")
        faults, case.items = best
        for fault in faults:
            await context.notice(f"Unresolved fault: {fault.text}")

    async def _chain(self, context: StepContext, start: int, faults: list[Fault], *, last: bool) -> list[Fault]:
        """Runs the steps from `start`, and returns the new faults. Only that step hears of the old ones."""
        plain, case, verifying = self._desk, self._desk.case, context.options.verification
        faulty = {fault.item for fault in faults}
        sound = [item for at, item in enumerate(case.items) if at not in faulty] if start == 3 else []
        case.items = []
        try:
            if start <= 1:
                await reading.receive(context)
            if start <= 2 and context.options.reasoning:
                await analysis.analyse(context if start == 2 else plain)
            context = context if start == 3 else plain
            if start < 3 or None in faulty:
                sound = []
                context = await self._list_outputs(context, again=start == 3)
            faults = checking.check_outputs(plain) if verifying else []
            if last or not faults:
                case.items = await self._draft(context, sound)
                await context.step("4. The report", _report(case))
        except Unreadable as error:
            await context.step("The planner's answer cannot be read", error.raw)
            return [Fault(str(error), 3 if case.restated else 1)]
        return await self._verdict(faults) if verifying else []

    async def _list_outputs(self, context: StepContext, *, again: bool) -> StepContext:
        """Returns the desk to draft at: once rules have mended the list, its fault is no longer worth telling."""
        case = self._desk.case
        await context.doing("Planning")
        if again and case.wishes and checking.check_outputs(self._desk):
            context, case.wishes = self._desk, wants.mended(case.request, case.wishes)
        else:
            case.wishes = await planning.list_outputs(context)
        listing = "\n".join(f"{wish.make}: {wish.of}" for wish in case.wishes)
        await context.step(f"3. Tool list: {count(len(case.wishes), 'output')}", listing)
        return context

    async def _verdict(self, faults: list[Fault]) -> list[Fault]:
        context = self._desk
        await context.doing("Checking the plan")
        try:
            faults = faults + (await checking.check(context) if context.case.items else [])
        except Unreadable as error:
            await context.notice(f"The plan went unchecked. {error}")
            return faults
        await context.step(f"Checker: {'failed' if faults else 'passed'}", _lines(faults))
        return faults

    async def _draft(self, context: StepContext, sound: list[Item]) -> list[Item]:
        """Drafts that had no fault are kept."""
        items: list[Item] = []
        for wish in context.case.wishes:
            if not (item := next((item for item in sound if item.wish is wish), None)):
                await context.doing(f"Drafting the {wish.make}")
                item = await planning.Drafter(context, wish, items, alone=len(context.case.wishes) == 1).draft()
                await context.step(f"3. Drafted {phrase(item.content)}", shorten(substance(item.content), 600))
            items.append(item)
        return items


def _lines(faults: list[Fault]) -> str:
    return "\n".join(fault.text for fault in faults)


def _report(case: Case) -> str:
    """Each item in order. A claim is tied to the evidence with which it shares words beyond the request's."""
    lines = []
    for number, item in enumerate(case.items, 1):
        lines.append(
            f"{number}. {item.modality.label}: {phrase(item.content)} ← {', '.join(item.uses) or 'the request'}"
        )
        for claim in sentences(item.content.text) if isinstance(item.content, Words) else ():
            sources = [each.id for each in case.known if (words(claim) - words(case.request)) & words(each.text)]
            lines.append(f"   {claim} ← {', '.join(sources) or 'no evidence; the planner alone'}")
    return "\n".join(lines)
