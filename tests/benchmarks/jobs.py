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
        request.server.times.append(time.monotonic())
        time.sleep(REPLY_SECONDS)
        request.server.times.append(time.monotonic())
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
            server.times, started = [], time.monotonic()
            played = run_json("replay", "--model", f"openai:{server.url}/v1#m", "--judge", "none", "--jobs", jobs)
            whole, playing = seconds[jobs] = time.monotonic() - started, max(server.times) - min(server.times)
            times = f"{whole:.1f} s, {playing:.1f} s of them from the first request to the last reply"
            print(f"--jobs {jobs}: {played['complete']} turns in {times}; load {os.getloadavg()[0]:.1f}")
    whole, playing = (one / eight for one, eight in zip(seconds[1], seconds[8], strict=True))
    print(f"{whole:.2f} times as fast as a whole, and {playing:.2f} times while playing")


if __name__ == "__main__":
    main()
