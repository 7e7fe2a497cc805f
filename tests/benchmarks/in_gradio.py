"""`in_gradio.py TURNS.json` times Gradio's Chatbot in a fresh Chromium, on loopback, and prints the figures."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path


def serve(turns, port):
    import gradio

    def messages():
        return [
            {"role": role, "content": content}
            for asked, answered, paths in json.loads(turns.read_text())
            for role, content in [
                ("user", asked),
                *(("assistant", {"path": p}) for p in paths),
                ("assistant", answered),
            ]
        ]

    with gradio.Blocks(analytics_enabled=False) as page:
        chat, _ = gradio.Chatbot(height=600), gradio.Textbox()
        gradio.Button("Open").click(messages, outputs=chat)
    page.launch(server_name="127.0.0.1", server_port=port, allowed_paths=[str(turns.parent)], quiet=True)


def measure(turns):
    import psutil
    from playwright.sync_api import sync_playwright

    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with sync_playwright() as driver:
        driver_processes, started = psutil.Process().children(recursive=True), time.perf_counter()
        environment = os.environ | {
            "GRADIO_ANALYTICS_ENABLED": "False",
            "GRADIO_TEMP_DIR": str(turns.parent / "gradio"),
        }
        server = subprocess.Popen([sys.executable, __file__, turns, str(port)], env=environment, stdout=sys.stderr)
        try:
            # Fonts and the like from elsewhere fail at once, and so cost the peer nothing.
            only_local = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
            browser = driver.chromium.launch(
                executable_path=shutil.which("chromium"), headless=False, args=[only_local]
            )
            page = browser.new_page(viewport={"width": 1280, "height": 820})
            while True:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.01)
            page.goto(f"http://127.0.0.1:{port}", wait_until="commit")
            page.wait_for_selector("textarea")
            figures = {"launch": time.perf_counter() - started}
            time.sleep(2)
            last, started = len(json.loads(turns.read_text())) - 1, time.perf_counter()
            page.evaluate("[...document.querySelectorAll('button')].find(b => b.innerText == 'Open').click()")
            page.wait_for_function(f"document.body.textContent.includes('end of {last}')", timeout=300_000)
            figures["open"] = time.perf_counter() - started
            time.sleep(2)
            own = set(psutil.Process().children(recursive=True)) - set(driver_processes)
            figures["memory"] = sum(each.memory_full_info().pss for each in own if each.is_running()) / 1e6
            browser.close()
        finally:
            server.kill()
    print(json.dumps(figures))


if __name__ == "__main__":
    serve(Path(sys.argv[1]), int(sys.argv[2])) if len(sys.argv) > 2 else measure(Path(sys.argv[1]))
