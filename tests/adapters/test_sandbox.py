import socket

import pytest

from anyplay_adapters.models.unima import sandbox


async def test_code_reads_its_table_with_pandas(runner, tmp_path):
    (tmp_path / "table.csv").write_text("a\n1\n2\n")
    assert not await sandbox.obstacle(tmp_path)
    outcome = await sandbox.run("import pandas; print(pandas.read_csv('table.csv').a.sum())", tmp_path)
    assert outcome == sandbox.RunResult(True, "3")


async def test_code_reaches_no_file_no_listener_and_no_secret(runner, tmp_path, monkeypatch):
    (folder := tmp_path / "data").mkdir()
    (private := tmp_path / "private.txt").write_text("secret")
    monkeypatch.setenv("SOME_KEY", "secret")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        attempts = [
            f"print(open({str(private)!r}).read())",
            f"import socket; socket.create_connection({listener.getsockname()}, 2)",
            "open('new.txt', 'w')",
        ]
        assert [(await sandbox.run(code, folder)).ok for code in attempts] == [False] * 3
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
        assert [(await sandbox.run(code, folder, confined=False)).ok for code in attempts] == [True] * 3
    assert "secret" not in (await sandbox.run("import os; print(os.environ)", folder)).output


async def test_time_memory_and_output_are_limited(runner, tmp_path):
    assert "limit of 1 s" in (await sandbox.run("while True: print('x' * 999)", tmp_path, seconds=1)).output
    assert "MemoryError" in (await sandbox.run(f"bytearray({sandbox.MEMORY})", tmp_path)).output
    assert len((await sandbox.run("print('x' * 10**6)", tmp_path)).output) <= 4000


async def test_a_forbidden_bubblewrap_is_not_called_missing(runner, tmp_path, monkeypatch):
    (refusing := tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: uid map: Permission denied'\nexit 1\n")
    refusing.chmod(0o755)
    monkeypatch.setattr(sandbox.shutil, "which", lambda name: str(refusing))
    assert "this system forbids it (bwrap: uid map: Permission denied)" in await sandbox.obstacle(tmp_path)
