"""The dialogue as text, for planning and for writing. Each turn only adds to it, so a model's cache stays of use."""

from collections.abc import Callable, Sequence

from anyplay_adapters import protocol
from anyplay_adapters.models.unima.context import Context, Evidence, Item, Message
from anyplay_adapters.readers.excerpts import OMISSION, excerpt
from anyplay_adapters.runtime.calls import chat_message
from anyplay_sessions.parts import Code, Media, Modality, fenced
from anyplay_sessions.wording import count, shorten

_DROPPED_TOGETHER = 4  # exchanges; dropping one a turn would empty the cache every turn
_LISTED = 20


def label(item: Item) -> str:
    """Such as "2 image cat.png 640x480"."""
    words = [str(item.number), item.modality.value, item.part.name if item.part and not item.summary else ""]
    if isinstance(item.part, Media) and not item.record:
        facts = item.part.facts
        words.append(
            f"{facts.seconds:.1f} s" if facts.seconds else f"{facts.width}x{facts.height}" if facts.width else ""
        )
    return " ".join(filter(None, words))


def ends(text: str, length: int) -> str:
    """The start and the end, where a long message usually says what it wants."""
    return text if len(text) <= length else f"{text[: length // 2]} {OMISSION} {text[-length // 2 :]}"


def _joined(message: Message, show: Callable[[Item], str], length: int) -> str:
    pieces = (show(each) if isinstance(each, Item) else ends(each.strip(" "), length) for each in message)
    return " ".join(pieces).strip()


async def _recent(context: Context, exchanges: Sequence[tuple[str, str]]) -> int:
    """The index of the first exchange that fits."""
    start, left = 0, sum(len(asked) + len(said) for asked, said in exchanges)
    while left > 2.5 * context.characters and start < len(exchanges):
        step = _DROPPED_TOGETHER if start + _DROPPED_TOGETHER < len(exchanges) else 1
        left -= sum(len(asked) + len(said) for asked, said in exchanges[start : start + step])
        start += step
    if start:
        await context.notice(f"The words of the oldest {count(start, 'exchange')} did not fit the planner.")
    return start


async def _known(context: Context, evidence: Sequence[Evidence]) -> list[Evidence]:
    """The evidence within the planner's limit. Short pieces stay whole, and the long ones share what is left."""
    kept, left = {}, context.characters
    for index, each in enumerate(sorted(evidence, key=lambda each: len(each.text))):
        kept[each] = excerpt(each.text, context.request, max(200, left // (len(evidence) - index)))
        left -= len(kept[each])
    if any(len(text) < len(each.text) - 200 for each, text in kept.items()):
        await context.notice("The evidence was shortened to fit the planner.")
    return [each._replace(text=kept[each]) for each in evidence]


async def for_planning(context: Context) -> str:
    def show(item: Item) -> str:
        held = shorten(item.part.text, 160) if isinstance(item.part, Code) else item.record or item.opening
        return f"[{label(item)}: {held}]" if (held := held or item.summary) else f"[{label(item)}]"

    length = context.characters // 2
    exchanges = [(_joined(asked, show, length), _joined(said, show, length // 3)) for asked, said in context.history]
    start = await _recent(context, exchanges)
    unseen = [each for pair in context.history[:start] for side in pair for each in side if isinstance(each, Item)]
    lines = [f"Instructions: {ends(context.job.system_prompt, length)}"] if context.job.system_prompt else []
    if unseen:
        listed = (f"[{label(item)} {shorten(item.summary, 60)}]" for item in unseen[-_LISTED:])
        lines.append(f"Earlier: {' '.join(listed)}")
    lines += [f"User: {asked}\nYou: {said}" for asked, said in exchanges[start:]]
    lines.append(f"Request: {_joined(context.prompt, show, length)}")
    lines += [f"Found: {each.label}: {each.text}" for each in await _known(context, context.evidence)]
    return "\n".join(lines)


async def for_writing(context: Context, instructions: str, note: str) -> list[protocol.Message]:
    """A chat that ends with the request, the evidence and `note`. A reading stands where its file stood."""
    shortened = []

    def show(item: Item) -> str:
        if isinstance(item.part, Code):
            text = excerpt(item.part.text, "", context.characters)
            if text != item.part.text and item in context.attached:
                shortened.append(f"Only the start of {item.part.name or 'the code'} fitted the planner.")
            return f"\n{fenced(Code(text, item.part.language))}\n"
        if item.summary:
            return f"(I made {item.summary}.)"
        return f"[{label(item)}: {item.opening}]" if item.opening else f"[{label(item)}]"

    def show_read(item: Item) -> str:
        readings = [each.text for each in known if each.item == item.number]
        return f"[{item.modality.label}: {' '.join(readings)}]" if readings else show(item)

    known, length = await _known(context, context.evidence), context.characters // 2
    exchanges = [(_joined(asked, show, length), _joined(said, show, length)) for asked, said in context.history]
    messages = [chat_message("system", f"{instructions}\n\n{context.job.system_prompt}".strip())]
    for asked, said in exchanges[await _recent(context, exchanges) :]:
        messages += [chat_message("user", asked or "…"), chat_message("assistant", said or "…")]
    request = _joined(context.prompt, show_read, 4 * context.characters)
    if any(isinstance(each, str) and len(each) > 4 * context.characters for each in context.prompt):
        shortened.append("The middle of the prompt did not fit the planner.")
    await context.notice(*shortened)
    if not context.request and all(item.modality is not Modality.AUDIO for item in context.attached):
        request += "\nDescribe what is attached."
    attached = {item.number for item in context.attached}
    facts = "\n".join(f"{each.label}: {each.text}" for each in known if each.item not in attached)
    return [*messages, chat_message("user", "\n\n".join(filter(None, [request, facts, note])))]
