"""Runs a model's Python with no network, none of the user's files, and limits on time and memory."""

import asyncio
import contextlib
import shutil
import sys
import sysconfig
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from anyplay_sessions.wording import shorten

SECONDS = 30
MEMORY = 2_000_000_000
_PROCESSES = 16
_OUTPUT_BYTES = 4000
_SCRATCH_BYTES = 64_000_000
_PRELUDE = """
import os, sys
sys.path += {libraries!r}
if os.name == "posix":
    import resource
    for limit, value in (("AS", {memory}), ("FSIZE", {scratch}), ("CORE", 0), ("NPROC", 256)):
        try:
            resource.setrlimit(getattr(resource, "RLIMIT_" + limit), (value, value))
        except ValueError:
            pass
exec(compile(sys.stdin.buffer.read(), "analysis", "exec"), {{"__name__": "__main__"}})
"""


@dataclass(frozen=True)
class RunResult:
    ok: bool
    output: str


def _python() -> tuple[list[str], list[str]]:
    """The command, and the folders that it needs."""
    paths, program = sysconfig.get_paths(), Path(sys.executable).resolve()
    shared = [str(Path(psutil.__file__).parents[1])]  # an environment may borrow its packages from another
    libraries = list(dict.fromkeys([paths["purelib"], paths["platlib"], *shared]))
    prelude = _PRELUDE.format(libraries=libraries, memory=MEMORY, scratch=_SCRATCH_BYTES)
    needed = [str(program), str(program.parents[1] / "lib"), str(Path(sys.base_prefix, "lib")), *libraries]
    return [str(program), "-I", "-S", "-X", "utf8", "-c", prelude], needed


def _confined(folder: Path) -> list[str]:
    command, needed = _python()
    visible = ["/usr/lib", "/usr/lib64", "/lib", "/lib64", "/etc/ld.so.cache", *needed]
    return [
        *("bwrap", "--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"),
        *("--dev", "/dev", "--remount-ro", "/dev", "--size", str(_SCRATCH_BYTES), "--tmpfs", "/tmp"),
        *(word for path in dict.fromkeys(visible) for word in ("--ro-bind-try", path, path)),
        *("--ro-bind", str(folder), "/data", "--remount-ro", "/", "--chdir", "/data", *command),
    ]


async def obstacle(folder: Path) -> str:
    """Why code cannot be confined here and what to do about it, or nothing if it can."""
    if not shutil.which("bwrap"):
        return "On Linux, install bubblewrap."
    if (trial := await run("pass", folder)).ok:
        return ""
    cause = shorten(trial.output, 120)
    return f"bubblewrap is installed, but this system forbids it ({cause}). `anyplay doctor` tells how to allow it."


async def run(code: str, folder: Path, *, confined: bool = True, seconds: float = SECONDS) -> RunResult:
    """The code starts in `folder`, which it can read."""
    command = _confined(folder) if confined else _python()[0]
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        shutil.which(command[0]) or command[0],
        *command[1:],
        stdin=pipe,
        stdout=pipe,
        stderr=asyncio.subprocess.STDOUT,
        cwd=folder,
        env={"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"},
    )
    assert process.stdin and process.stdout
    process.stdin.write(code.encode())
    process.stdin.close()
    output = b""

    async def gather(stream: asyncio.StreamReader) -> None:
        nonlocal output
        while chunk := await stream.read(65536):
            output = (output + chunk)[-_OUTPUT_BYTES:]
        await process.wait()

    finished, deadline = asyncio.create_task(gather(process.stdout)), time.monotonic() + seconds
    try:
        while not (await asyncio.wait([finished], timeout=0.05))[0]:
            if time.monotonic() > deadline:
                return RunResult(False, f"The code ran past the limit of {seconds:g} s.")
            if _is_too_large(process.pid):
                return RunResult(False, "The code took too much memory or started too many processes.")
    finally:
        for member in _family(process.pid) if process.returncode is None else ():
            with contextlib.suppress(psutil.Error):
                member.kill()
        await asyncio.wait([finished], timeout=2)
        finished.cancel()
    return RunResult(process.returncode == 0, output.decode(errors="replace").strip())


def _family(pid: int) -> list[psutil.Process]:
    try:
        process = psutil.Process(pid)
        return [process, *process.children(recursive=True)]
    except psutil.Error:
        return []


def _is_too_large(pid: int) -> bool:
    """The system's limits count each process alone, and exempt root from the one on their number."""
    family = _family(pid)
    try:
        return len(family) > _PROCESSES or sum(member.memory_info().rss for member in family) > MEMORY
    except psutil.Error:
        return False
