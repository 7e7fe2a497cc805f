"""`python -m support.killing JOB FOLDER KILLS` kills a job at random moments, and checks the library after each.

Each victim is a fork, as a new interpreter would spend nearly all of its life importing.
"""

import asyncio
import itertools
import os
import random
import shutil
import signal
import sys
import time
import traceback
from contextlib import closing
from pathlib import Path

from anyplay.config import Config
from anyplay.engine.engine import Engine
from anyplay.exchange import FORMATS, import_path
from anyplay_sessions.formats.export import export
from anyplay_sessions.parts import text_of
from anyplay_sessions.store import schema, upkeep
from anyplay_sessions.store.library import Library
from support import samples
from support.benchmarks import drawing, imug_sample, question
from support.driving import lines_of, play, write_lines

SAMPLES = 12


class Job:
    """`work` runs until it is killed, and calls `tell` with what it has been told is committed."""

    def __init__(self, folder):
        self.folder, self.home, self.picture = folder, folder / "library", samples.image(folder / "a.png")
        rows = (imug_sample(n, question(f"Which {n}?", "B", "a.png"), drawing("Draw", "Red.")) for n in range(SAMPLES))
        self.benchmark = write_lines(folder / "benchmark.jsonl", rows)

    def prepare(self):
        shutil.rmtree(self.home, ignore_errors=True)

    def import_all(self):
        with closing(Library(self.home)) as library:
            import_path(library, self.benchmark)


class Chat(Job):
    def prepare(self):
        pass

    def work(self, tell):
        async def chat():
            engine, reply = Engine(Library(self.home), Config("scripted:all", judge="none"), None), None
            with engine.replaying():
                while reply := await play(engine, self.picture, f"say Whole\nmake image {self.picture}", after=reply):
                    tell(reply.id)

        asyncio.run(chat())

    def check(self, library, told):
        assert all(text_of(library.reply(key).parts) == "Whole" for key in told)
        assert not library.sessions("status:running")


class Import(Job):
    def work(self, tell):
        library, seen = Library(self.home), itertools.count()
        import_path(library, self.benchmark, tick=lambda: tell(library.db["sessions"].count) if next(seen) else None)

    def check(self, library, told):
        assert len(library.sessions()) >= max(map(int, told), default=0)
        assert all(len(library.path(key)) == 2 for key in library.session_ids())
        import_path(library, self.benchmark)
        assert len(library.sessions()) == SAMPLES


class Export(Job):
    def prepare(self):
        self.import_all()
        shutil.rmtree(self.folder / "out", ignore_errors=True)

    def work(self, tell):
        library = Library(self.home)
        for number in itertools.count():
            tell(number)
            export(library, [], FORMATS["imug"], self.folder / "out" / str(number))

    def check(self, library, told):
        whole = list(self.folder.glob("out/[0-9]*"))
        assert len(whole) >= len(told) - 1
        assert all(len(lines_of(each / "data/benchmark.jsonl")) == SAMPLES for each in whole)


class Migration(Job):
    def __init__(self, folder):
        super().__init__(folder)
        self.import_all()
        self.old = self.home.rename(folder / "old")
        schema.MIGRATIONS += [self.step] * 8

    def prepare(self):
        super().prepare()
        shutil.copytree(self.old, self.home)

    def step(self, db):
        if tell := getattr(self, "tell", None):
            tell("step")
        for (key,) in db.execute("select id from sessions").fetchall():
            db.execute("update sessions set title = title || '!' where id = ?", [key])

    def work(self, tell):
        self.tell = tell
        Library(self.home)

    def check(self, library, told):
        assert [session.title.count("!") for session in library.sessions()] == [8] * SAMPLES


def kill_once(job, delay):
    """Returns what the victim told, and whether it was still at work."""
    source, sink = os.pipe()
    if not (pid := os.fork()):
        try:
            job.work(lambda news: os.write(sink, f"{news}\n".encode()))
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    os.close(sink)
    with os.fdopen(source) as pipe:
        told = [pipe.readline().strip()]
        time.sleep(delay)
        os.kill(pid, signal.SIGKILL)
        ending = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        assert ending != 1
        return told + pipe.read().split(), ending == -signal.SIGKILL


def main(name, folder, kills):
    job, dice = {kind.__name__.lower(): kind for kind in Job.__subclasses__()}[name](Path(folder)), random.Random(0)
    done, longest = 0, 0.05
    while done < int(kills):
        job.prepare()
        told, was_killed = kill_once(job, dice.uniform(0, longest))
        done, longest = done + was_killed, longest if was_killed else longest * 0.8
        with closing(Library(job.home)) as library:
            job.check(library, told)
            assert upkeep.verify(library).problems == []
    print(done)


if __name__ == "__main__":
    main(*sys.argv[1:])
