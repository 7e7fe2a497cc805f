"""Changes a dialogue's turns while the engine runs, and keeps its queue and the scores in step."""

from collections.abc import Callable

from anyplay.engine.engine import Engine
from anyplay_sessions.store import branching
from anyplay_sessions.store.authoring import PathEditor
from anyplay_sessions.store.branching import Rewritten

Edit = Callable[[PathEditor], Rewritten]


def change_turns(engine: Engine, session_id: str, edit: Edit, *, unlink: bool = False) -> Rewritten:
    change = edit(PathEditor(engine.library, session_id, unlink, keep_old=engine.plans_ahead(session_id)))
    engine.queue.follow(session_id, change.ids)
    engine.rescore(engine.library.turns(change.revised))
    return change


def undo(engine: Engine, change: Rewritten) -> None:
    revised = branching.undo(engine.library, change, keep_new=engine.plans_ahead(change.session_id))
    old_ids = [turn.prompt.id for turn in change.before]
    engine.queue.follow(change.session_id, {change.ids.get(key, key): key for key in old_ids})
    engine.rescore(engine.library.turns(revised))
