"""Finding sessions by the words in them, and by filters such as `model:smolvlm` or `sc<0.5`."""

import re
from collections.abc import Iterable

from sqlite_utils import Database

from anyplay_sessions.dialogue import OVERRIDE, VERDICTS, Status
from anyplay_sessions.metrics import all_metrics
from anyplay_sessions.parts import Code, Damaged, Media, Modality, Part
from anyplay_sessions.store.turns import read_turns
from anyplay_sessions.verdicts import Verdict, ruling_on

BIN = "in:bin"
_TRIGRAM = 3
_MAX_WORDS = 32
_RARE = 2000  # texts of all
_COMMON = 40  # of the newest `_RARE` texts
_TERM = re.compile(r'(?:model|tag):"[^"]*"|\S+')
_COMPARISON = re.compile(r"(\w+)(<=|>=|<|>|=)([01]?\.[0-9]+|[01])")
_ID = re.compile(r"[0-9a-f]{12}")
_Clause = tuple[str, list[object]]

# Whether the score `s` of the reply `r` is the one that is shown; `turns.latest_scores` is the same rule.
_SHOWN = f"""s.position = (
    select t.position from scores t where t.reply_id = r.id and t.metric = s.metric
    and (t.expectation_version is null or t.expectation_version =
        (select coalesce(max(version), 0) from expectations where prompt_id = r.prompt_id))
    and (t.scorer != '{OVERRIDE}' or t.value not null and t.position =
        (select max(position) from scores where reply_id = r.id and metric = t.metric and scorer = '{OVERRIDE}'))
    order by t.scorer = '{OVERRIDE}' desc, t.position desc limit 1)"""
# The prompts of the session with the id {} that two or more runs played, and every one passed.
EASY = (
    "select prompt_id from replies where session_id = {} group by prompt_id "
    f"having count(distinct run_id) > 1 and verdicts(prompt_id) = ' {Verdict.PASS} '"
)
# The other sessions that ask all that the prompt with the id {} and those before it ask.
TWINS = (
    "select distinct other.session_id from prompts own join prompts other using (fingerprint) "
    "join sessions host on host.id = other.session_id "
    "where own.id = {} and other.session_id != own.session_id and host.deleted_at is null"
)


def add_functions(db: Database) -> None:
    """Those that the conditions call."""

    def verdicts(prompt_id: str) -> str:
        """The different verdicts on the replies that count, each between spaces."""
        (turn,) = read_turns(db, [prompt_id])
        rulings = [ruling_on(turn, reply) for reply in turn.counted().values()]
        return "".join({f" {ruling and ruling.verdict} " for ruling in rulings})

    db.conn.create_function("verdicts", 1, verdicts)


def searchable(parts: Iterable[Part]) -> str:
    pieces = []
    for part in parts:
        if isinstance(part, Media | Code):
            pieces.append(part.name)
        if not isinstance(part, Media | Damaged):
            pieces.append(part.text)
    return "\n".join(pieces)


def index(db: Database, source_id: str, session_id: str, text: str) -> None:
    db.conn.execute(
        "insert into search (source_id, session_id, text) values (?, ?, ?) "
        "on conflict (source_id) do update set text = excluded.text",
        [source_id, session_id, text.replace("\0", " ").lower()],
    )


def condition(db: Database, query: str) -> _Clause:
    """SQL that holds for a session that meets every term. What is no filter is a word, whatever it holds."""
    terms = _TERM.findall(query.replace("\0", " ").lower())[:_MAX_WORDS]
    found = [_filter(term) or _word_or_id(db, term) for term in terms if term != BIN]
    clauses = [f"deleted_at {'not' if BIN in terms else 'is'} null", *(sql for sql, _ in found)]
    return " and ".join(clauses), [value for _, values in found for value in values]


def _word_or_id(db: Database, word: str) -> _Clause:
    """Exports name sessions, candidates and replies by their ids."""
    test, values = _word(db, word)
    if not _ID.fullmatch(word):
        return test, values
    owners = "select session_id from candidates where id = ? union select session_id from replies where id = ?"
    return f"({test} or id = ? or id in ({owners}))", [*values, word, word, word]


def _word(db: Database, word: str) -> _Clause:
    """For a word that is common of late, the newest sessions fill a page soonest. Otherwise all its texts are found."""
    if len(word) >= _TRIGRAM:
        hits, value = "select rowid from search_fts where search_fts match ?", '"' + word.replace('"', '""') + '"'
        rare = db.execute(f"select count(*) from ({hits} limit {_RARE})", [value]).fetchone()[0] < _RARE
        test = f"position in ({hits})"
    else:
        test, value, rare = "instr(text, ?)", word, False
    newest = f"select text from search order by position desc limit {_RARE}"
    if rare or db.execute(f"select count(*) from ({newest}) where instr(text, ?)", [word]).fetchone()[0] < _COMMON:
        return f"id in (select session_id from search where {test})", [value]
    return _any("search", "instr(text, ?)"), [word]


def _any(table: str, test: str) -> str:
    return f"exists (select 1 from {table} where session_id = sessions.id and {test})"


def _filter(term: str) -> _Clause | None:
    name, _, value = term.partition(":")
    value = value.strip('"')
    if (found := _COMPARISON.fullmatch(term)) and found[1] in all_metrics():
        test = f"s.metric = ? and s.value {found[2]} ? and {_SHOWN}"
        return _any("replies r join scores s on s.reply_id = r.id", test), [found[1], float(found[3])]
    if name == "model" and value:
        return _any("replies", "run_id in (select id from runs where instr(lower(model), lower(?)))"), [value]
    if name == "tag" and value:
        return _any("candidates", "? in (select value from json_each(labels, '$.tags'))"), [value]
    if name == "status" and value in VERDICTS:
        return _any("candidates", "coalesce(json_extract(labels, '$.status'), 'draft') = ?"), [value]
    if name == "status" and value in list(Status):
        return _any("replies", "status = ?"), [value]
    if name == "verdict" and value in list(Verdict):
        return _any("prompts", "instr(verdicts(id), ?)"), [f" {value} "]
    if name == "has" and value in list(Modality):
        kind = "coalesce(json_extract(value, '$.modality'), json_extract(value, '$.type'))"
        test = f"exists (select 1 from json_each(parts) where {kind} = ?)"
        return f"({_any('prompts', test)} or {_any('replies', test)})", [value, value]
    flags = {"is:duplicate": TWINS.format("sessions.head_id"), "is:easy": EASY.format("sessions.id")}
    return (f"exists ({flags[term]})", []) if term in flags else None
