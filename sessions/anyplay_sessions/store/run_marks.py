"""Names, hides and removes runs. Names and hiding belong to this library, so no `anyplay` export holds them."""

from collections.abc import Collection, Sequence

import msgspec

from anyplay_sessions.dialogue import Run
from anyplay_sessions.errors import BadInput
from anyplay_sessions.naming import default_names
from anyplay_sessions.store import erasing, upkeep
from anyplay_sessions.store.bundles import bundle_of, without_runs
from anyplay_sessions.store.library import Library
from anyplay_sessions.store.records import seen_by
from anyplay_sessions.store.rows import to_json
from anyplay_sessions.wording import encodable, listed

LONGEST_NAME = 60
_AMONG = "in (select value from json_each(?))"


def played_runs(library: Library) -> dict[str, Run]:
    """By id, first played first."""
    sql = (
        "select id, body from (select *, (select min(position) from replies where run_id = runs.id) as first "
        "from runs) where first not null order by first"
    )
    return {key: msgspec.json.decode(body, type=Run) for key, body in library.db.execute(sql)}


def run_names(library: Library) -> dict[str, str]:
    """Every run's name by its id, in the order that columns keep: first played first."""
    given = dict(library.db.execute("select run_id, name from run_marks where name != ''").fetchall())
    return default_names(list(played_runs(library).values()), given)


def reply_counts(library: Library) -> dict[str, int]:
    return dict(library.db.execute("select run_id, count(*) from replies group by run_id").fetchall())


def hidden_runs(library: Library) -> set[str]:
    return {key for (key,) in library.db.execute("select run_id from run_marks where hidden")}


def find_run(library: Library, text: str) -> str:
    """The id of the run with that id or name, or else of that model's only run."""
    names = run_names(library)
    if text in names:
        return text
    named = [key for key, name in names.items() if name.casefold() == text.strip().casefold()]
    found = named or [key for key, run in played_runs(library).items() if run.model == text]
    if len(found) > 1:
        raise BadInput(f"“{text}” has several runs. Use {listed((f'“{names[key]}”' for key in found), 'or')}.")
    if not found:
        raise BadInput(f"There is no run “{text}”. `anyplay runs` lists them.")
    return found[0]


def chosen_runs(library: Library, named: Sequence[str] = ()) -> dict[str, str]:
    """As `run_names`, but only the runs that are named, or with none named, all that are not hidden."""
    names = run_names(library)
    chosen = {find_run(library, text) for text in named} or names.keys() - hidden_runs(library)
    return {key: name for key, name in names.items() if key in chosen}


def rename_run(library: Library, run_id: str, name: str) -> None:
    """An empty name brings back the default."""
    name = " ".join(encodable(name).split())
    if len(name) > LONGEST_NAME or not name.isprintable():
        raise BadInput(f"A run's name has up to {LONGEST_NAME} visible characters. Choose a shorter or plainer one.")
    with library.atomic():
        others = [word for pair in run_names(library).items() if pair[0] != run_id for word in pair]
        if name.casefold() in map(str.casefold, others):
            raise BadInput(f"Another run is called “{name}”. Choose a different name.")
        _mark(library, run_id, "name", name)


def set_hidden(library: Library, run_id: str, hidden: bool) -> None:
    """A hidden run is in no report or export that does not name it."""
    with library.atomic():
        _mark(library, run_id, "hidden", hidden)


def _mark(library: Library, run_id: str, column: str, value: object) -> None:
    sql = f"insert into run_marks (run_id, {column}) values (?1, ?2) on conflict (run_id) do update set {column} = ?2"
    library.db.execute(sql, [find_run(library, run_id), value])


def remove_run(library: Library, *run_ids: str) -> int:
    """Removes the runs' replies, scores and votes for good, with every trace of their text. Returns how many replies.

    It refuses while another run's replies rest on them, as those would lose their history, yet go on quoting it.
    """
    db = library.db
    with library.atomic():
        runs = {find_run(library, key) for key in run_ids}
        rows = db.execute(
            f"select id, session_id, owner from replies where run_id {_AMONG}", [to_json(runs)]
        ).fetchall()
        if any(owner for *_, owner in rows):
            raise BadInput("A run cannot be removed while it is playing. Stop it first.")
        reply_ids = {key for key, *_ in rows}
        dependants = {key for key, run in played_runs(library).items() if run.history in runs}
        for session_id in {key for _, key, _ in rows}:
            whole = bundle_of(library, session_id)
            rest, before = without_runs(whole, runs), {reply.id: record for reply, record in whole.replies}
            dependants |= {reply.run.id for reply, saw in seen_by(rest.replies) if not reply_ids.isdisjoint(saw)}
            for reply, record in rest.replies:
                if record != before[reply.id]:
                    library.records.write(reply, record)
            upkeep.release_files(library, whole.files() - rest.files())
        _require_none(library, dependants - runs)
        for table, column in (
            *((table, "reply_id") for table in ("scores", "records", "score_queue")),
            *(("votes", "a"), ("votes", "b"), ("sources", "owner_id"), ("search", "source_id"), ("replies", "id")),
        ):
            db.execute(f"delete from {table} where {column} {_AMONG}", [to_json(reply_ids)])
        db.execute(f"delete from runs where id {_AMONG}", [to_json(runs)])
        erasing.mark_purge_due(db)
    upkeep.wipe_deleted(library)
    return len(reply_ids)


def _require_none(library: Library, dependants: Collection[str]) -> None:
    if dependants:
        names = listed(f"“{name}”" for key, name in run_names(library).items() if key in dependants)
        raise BadInput(
            f"Nothing was removed, as those replies are in the history of {names}. "
            "Hide the run instead, or remove them together."
        )
