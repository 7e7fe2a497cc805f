"""Reads from an English request which kinds of output it plainly asks for, to hold a plan against."""

import re

from anyplay_adapters.models.unima import cues
from anyplay_adapters.models.unima.state import EDIT, KINDS, Artifact, OutputSpec
from anyplay_adapters.models.unima.tools.editing import colour_named
from anyplay_adapters.readers.excerpts import sentences, words
from anyplay_sessions.parts import Modality
from anyplay_sessions.wording import shorten

ANSWER = OutputSpec("answer", "the question")
_NOUNS = {
    "picture": "picture|image|drawing|illustration|photo|logo|icon|sketch|painting",
    "chart": "chart|graph|plot",
    "speech": "audio|recording|voice(?:over| note| message| clip)|narration|mp3|wav",
    "video": "video|animation|gif|mp4|movie",
    "document": "pdf|document",
    "spreadsheet": "csv|spreadsheet",
    "code": "program|snippet|function",
    "3d": "3d [a-z]+|mesh|glb|stl|obj",
}
_ORDERS = {"picture": "draw|sketch|paint|illustrate", "speech": "pronounce|narrate", "video": "animate"}
_HINTS = {
    Modality.IMAGE: "pic|imag|draw|illustr|photo|logo|icon|sketch|paint|chart|graph|plot|show|visual|diagram",
    Modality.AUDIO: "audio|record|voice|narrat|mp3|wav|say|spe[ae]|spoken|read|loud|hear|listen|pron|sound|music|song",
    Modality.VIDEO: "vid|anim|gif|mp4|movie|clip|film|mov|spin|rotat",
    Modality.DOCUMENT: "pdf|doc|csv|sheet|table|report|letter|print|file|page",
    Modality.CODE: "cod|program|snippet|function|script|query|implement|python|java|sql|html|bash|regex",
    Modality.THREE_D: "3d|3-d|mesh|glb|stl|obj|model|sculpt",
}
_MAKE = (
    "make|create|generate|produce|give|write|build|design|need|want|get|export|prepare|compose|show|send|render|like"
)
_LEAD = rf"(?:(?<!\bto )(?<!\bthat )\b(?:{_MAKE})(?: me| us)?|\b(?:and|plus|also|as|into)|,)"
_TAIL = r"s?(?=\s*(?:$|[^\w\s]|(?:of|file|clip|that|with|about|and|in|for|to|please|\w+ing)\b))"
_ASKS_FOR_WORDS = re.compile(
    r"\s*(what|why|how|who|when|where|which|is|are|does|do|did|(hi|hello|hey|thanks?)(?=.{0,9}$))\b"
)
_EXPLAINS = ("explain", "describe", "compare", "summar")
_EDITS = re.compile(
    r"((now|please|ok|okay|also|then),? )*(add (?!up\b|\d+ (and|to)\b)|remove|delete|erase|change|replace|recolou?r|"
    r"put (an?|\d+) .* (it|them)\b|enlarge|shrink|(make|turn|move|colou?r) (it|them|the|all|both|everything)\b)"
)
_SPEAKS = re.compile(r"\b(say|speak|spoken|speech|read|voice|narrat|greet|tell|word|announc|recit|nam)")


def _plain(request: str) -> str:
    text = cues.in_digits(request.lower())
    for quotation in cues.quotations(text):
        text = text.replace(quotation, "")
    return text


def asked_for(request: str) -> list[str]:
    """The kinds of output that it asks for beyond doubt."""
    text, kinds = _plain(request), []
    for sentence in re.split(r"(?<=[.!?])\s+", text[:2000]):
        if _ASKS_FOR_WORDS.match(sentence) or sentence.startswith(_EXPLAINS):
            named = [] if re.search(r"\b(aloud|loud|code)\b|^how (do|can|would) i\b", sentence) else ["answer"]
        else:
            named = [
                k for k, n in _NOUNS.items() if re.search(rf"{_LEAD} (?:an?|\d+) (?:\w+ )?(?:{n}){_TAIL}", sentence)
            ]
        start = r"(?:^|, |\b(?:and|then|please|can you|could you|now) )"
        kinds += named + [kind for kind, verbs in _ORDERS.items() if re.search(rf"{start}(?:{verbs})\b", sentence)]
        if re.search(r"\b(aloud|out loud)\b", sentence) and not _ASKS_FOR_WORDS.match(sentence):
            kinds.append("speech")
    return list(dict.fromkeys(kinds))


def missing(request: str, specs: list[OutputSpec]) -> list[str]:
    planned = {KINDS.get(spec.make) for spec in specs}
    wanted = {KINDS[kind]: kind for kind in asked_for(request)}
    planned |= {Modality.IMAGE} if None in planned else set()  # "draw a hat on it" is an edit
    return [kind for modality, kind in wanted.items() if modality not in planned]


def unwanted(request: str, specs: list[OutputSpec]) -> list[OutputSpec]:
    """Outputs that nothing in the request hints at, where it is a question or something else is missing."""
    text, lacking = cues.without_references(_plain(request)), missing(request, specs)
    if not lacking and not _ASKS_FOR_WORDS.match(text) and not text.startswith(_EXPLAINS):
        return []
    if lacking and len(specs) == 1 and specs[0].make == "answer":
        return [] if "answer" in asked_for(request) or re.search(r"\b(and|then)\b", text) else specs
    return [w for w in specs if (hints := _HINTS.get(KINDS.get(w.make, Modality.TEXT))) and not re.search(hints, text)]


def repaired(request: str, specs: list[OutputSpec]) -> list[OutputSpec]:
    """Drops unwanted outputs and adds missing ones by rule, as a small planner that is asked again repeats itself."""
    kept = [spec for spec in specs if spec not in unwanted(request, specs)]
    clauses = [clause for each in sentences(request) for clause in re.split(r"(?:, )?\b(?:and|then|plus) |, ", each)]
    for kind in missing(request, specs):
        asking = (c for c in clauses if kind in asked_for(c) + asked_for(f"make {c}"))
        spec = OutputSpec(kind, shorten(next(asking, request), 160).rstrip("."))
        kept.insert(0 if kind == "answer" else len(kept), spec)
    return kept or [ANSWER]


def is_plainly_an_edit(request: str) -> bool:
    """One order that changes something, and names no new medium."""
    text = cues.without_references(_plain(request)).strip()
    media = "|".join([*_NOUNS.values(), *_ORDERS.values(), "speech|aloud|loud|code|table|3d|explain|describe|tell|say"])
    return bool(_EDITS.match(text)) and not re.search(rf"\?|\b({media})s?\b", text)


def changeable(request: str, artifacts: list[Artifact]) -> list[Artifact]:
    """What an edit may mean. A colour or a size means something seen, and a sound is meant only if it is named."""
    text = request.lower()
    if cues.modalities_named(request) or re.search(_HINTS[Modality.AUDIO], text):
        return artifacts
    seen = [each for each in artifacts if each.modality in (Modality.IMAGE, Modality.VIDEO, Modality.THREE_D)]
    looks = colour_named(re.sub(r"\W", " ", text)) or re.search(r"\b(bigger|larger|smaller|background)\b", text)
    return (seen if looks else []) or [each for each in artifacts if each.modality is not Modality.AUDIO] or artifacts


def tidied(request: str, specs: list[OutputSpec]) -> list[OutputSpec]:
    """Corrects the slips between similar kinds, and joins what the planner split."""
    text = _plain(request)
    media = len(re.findall(rf"\b({_NOUNS['picture']}|{_ORDERS['picture']})\b", text))
    several = media > 1 or re.search(rf"\b(({_NOUNS['picture']})s|separate\w*|each|another)\b", text)
    joined = ("answer", EDIT) if several or not media else ("answer", EDIT, "picture")
    tidy: list[OutputSpec] = []
    for spec in specs:
        make = spec.make
        if make == "sound" and (_SPEAKS.search(text) or cues.quotations(request)):
            make = "speech"
        elif make == "document" and re.search(_NOUNS["spreadsheet"], text) and not re.search(_NOUNS["document"], text):
            make = "spreadsheet"
        elif make == "spreadsheet" and "pdf" in text and not re.search(_NOUNS["spreadsheet"], text):
            make = "document"
        elif make == "answer" and "speech" in asked_for(request) and spec.of.strip("'\"") in cues.quotations(request):
            make = "speech"
        elif make == EDIT and "video" in asked_for(request):
            make = "video"
        if make != "answer" and not words(spec.of) & words(request):  # copied from a worked example
            hints = _HINTS.get(KINDS.get(make, Modality.TEXT), "")
            fitting = [each for each in sentences(request) if re.search(hints, cues.without_references(each.lower()))]
            spec = OutputSpec(make, shorten((fitting or [request])[-1], 160))
        if tidy and make == tidy[-1].make and make in joined and cues.ordinal(spec.of) is None:
            tidy[-1] = OutputSpec(make, f"{tidy[-1].of} and {spec.of}")
        else:
            tidy.append(OutputSpec(make, spec.of))
    return tidy
