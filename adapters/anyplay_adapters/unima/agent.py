"""One turn of UniMA: the four steps of the evidence chain, its verification, and the making."""

from anyplay_adapters.calls import Unreadable
from anyplay_adapters.composite import Job, Workshop
from anyplay_adapters.protocol import Details, ModelError
from anyplay_adapters.readers.excerpts import sentences, words
from anyplay_adapters.remote import OnEvent
from anyplay_adapters.unima import analysis, checking, making, planning, receiving
from anyplay_adapters.unima.describing import phrase, substance
from anyplay_adapters.unima.desk import Desk
from anyplay_adapters.unima.options import Options
from anyplay_adapters.unima.report import Case, Fault, Item, Words
from anyplay_sessions.errors import AnyplayError
from anyplay_sessions.wording import count, shorten


class Agent:
    def __init__(self, job: Job, workshop: Workshop, options: Options, emit: OnEvent) -> None:
        self._desk = Desk(job, workshop, options, emit, receiving.open_case(job))

    async def run(self) -> None:
        desk, case = self._desk, self._desk.case
        await self._reason()
        given = [f"Request: {case.request}", *(f"{each.id}, {each.label}: {each.text}" for each in case.known)]
        await desk.emit(Details(given="\n\n".join(given), raw=_report(case)))
        failure = None
        for item in case.items:
            try:
                await making.deliver(desk, item)
            except (AnyplayError, ModelError) as error:  # the other outputs can still be made
                failure = failure or ModelError(f"Could not make {phrase(item.content)}. {error}")
        if failure:
            raise failure

    async def _reason(self) -> None:
        """Ends with the soundest report in the case."""
        first, case = self._desk, self._desk.case
        faults = await self._chain(first, 1, [])
        best = (faults, case.items)
        for attempt in range(1, first.options.retries + 1):
            if not faults or not first.options.verification:
                break
            step = await checking.judge(first, faults)
            await first.step(f"Judger: back to step {step}", "\n".join(fault.text for fault in faults))
            before = case.items
            faults = await self._chain(first.again(attempt, " ".join(fault.text for fault in faults)), step, faults)
            if len(faults) < len(best[0]) or not best[1]:
                best = (faults, case.items)
            if case.items and case.items == before and step == 3:
                break  # the planner stands by it
        faults, case.items = best
        if not case.items:
            raise ModelError(f"The planner gave no usable plan. {faults[0].text}")
        for fault in faults:
            await first.notice(f"Unresolved fault: {fault.text}")

    async def _chain(self, desk: Desk, start: int, faults: list[Fault]) -> list[Fault]:
        """Runs the steps from `start`. Only that step hears of the fault."""
        plain, case = self._desk, self._desk.case
        try:
            if start <= 1:
                await receiving.receive(desk)
            if start <= 2 and desk.options.reasoning:
                await analysis.analyse(desk if start == 2 else plain)
            await self._plan(desk if start == 3 else plain, faults if start == 3 else [])
        except Unreadable as error:
            case.items = []
            await desk.step("The planner's answer cannot be read", error.raw)
            return [Fault(str(error), 3 if case.restated else 1)]
        await desk.step("4. The report", _report(case))
        if not desk.options.verification:
            return []
        await desk.doing("Checking the plan")
        try:
            faults = await checking.check(plain)
        except Unreadable as error:
            await desk.notice(f"The plan went unchecked. {error}")
            return []
        await desk.step(f"Checker: {'failed' if faults else 'passed'}", "\n".join(fault.text for fault in faults))
        return faults

    async def _plan(self, desk: Desk, faults: list[Fault]) -> None:
        """Drafts that had no fault are kept."""
        case, faulty = desk.case, {fault.item for fault in faults}
        if faults and None not in faulty:
            wishes, sound = (
                [item.wish for item in case.items],
                [i for at, i in enumerate(case.items) if at not in faulty],
            )
        else:
            await desk.doing("Planning")
            wishes = await planning.list_outputs(desk)
            listing = "\n".join(f"{wish.make}: {wish.of}" for wish in wishes)
            await desk.step(f"3. Tool list: {count(len(wishes), 'output')}", listing)
            same_kinds = [wish.make for wish in wishes] == [item.wish.make for item in case.items]
            if faults and same_kinds and desk.options.frugal:
                return  # the small Checker doubts only the kinds
            sound = []
        items: list[Item] = []
        for wish in wishes:
            if kept := next((item for item in sound if item.wish is wish), None):
                items.append(kept)
                continue
            await desk.doing(f"Drafting the {wish.make}")
            items.append(item := await planning.Drafter(desk, wish, items, alone=len(wishes) == 1).draft())
            await desk.step(f"3. Drafted {phrase(item.content)}", shorten(substance(item.content), 600))
        case.items = items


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
