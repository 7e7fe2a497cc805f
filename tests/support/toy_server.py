"""A program that serves `/v1` and `/infer`, for Anyplay to start: toy_server.py PORT NAME [TRAIT]...

It answers with its name and the ids of its processes.
"""

import json
import os
import signal
import subprocess
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

port, name, *traits = sys.argv[1:]
pids, unready = [os.getpid()], [503] * 3 if "loads" in traits else []


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send({}, unready.pop() if unready else 404)

    def do_POST(self):
        asked = self.rfile.read(int(self.headers["Content-Length"])).decode()
        print("asked", flush=True)
        if "Crash!" in asked:
            os._exit(3)
        if "Hang!" in asked:
            time.sleep(600)
        text = "too early" if unready else " ".join(map(str, [name, *pids]))
        choices = [{"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}]
        self.send({"response": {"text": text}} if self.path == "/infer" else {"choices": choices})

    def send(self, body, status=200):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


if "stubborn" in traits:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
if "detaches" in traits:  # a grandchild in a session of its own, whose parent has ended
    script = "sleep 600 >/dev/null & echo $!"
    pids.append(int(subprocess.run(["sh", "-c", script], stdout=subprocess.PIPE, start_new_session=True).stdout))
ThreadingHTTPServer(("127.0.0.1", int(port)), Handler).serve_forever()
