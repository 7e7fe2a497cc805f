"""Times the whole `anyplay replay` command with --jobs 1 and 8, against a server that takes half a second a reply."""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.benchmarks import imug_sample, question
from support.driving import run, run_json, write_lines
from support.servers import chatting, serving

REPLY_SECONDS, TURNS = 0.5, 4


def answer(request):
    if request.command == "GET":
        request.send({}, 404)
    else:
        time.sleep(REPLY_SECONDS)
        chatting(lambda *_: "B")(request)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=48, help=f"of {TURNS} turns each")
    sessions, seconds = parser.parse_args().sessions, {}
    rows = [imug_sample(n, *(question(f"Question {n}.{t}?") for t in range(TURNS))) for n in range(sessions)]
    with tempfile.TemporaryDirectory() as folder, serving(answer) as server:
        server.socket.listen(64)
        file = write_lines(Path(folder, "bench.jsonl"), rows)
        for jobs in (1, 8):
            os.environ["ANYPLAY_HOME"] = str(Path(folder, str(jobs)))
            run("import", file)
            started = time.monotonic()
            played = run_json("replay", "--model", f"openai:{server.url}/v1#m", "--judge", "none", "--jobs", jobs)
            seconds[jobs] = time.monotonic() - started
            print(f"--jobs {jobs}: {played['complete']} turns in {seconds[jobs]:.1f} s, load {os.getloadavg()[0]:.1f}")
    print(f"{seconds[1] / seconds[8]:.2f} times as fast")


if __name__ == "__main__":
    main()
