"""A write's reply is read whole, however large or slow, and whether or not the page reads it."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import unstuck

PAGE = b"<button onclick=\"fetch('/save',{method:'POST'}).then(()=>document.body.append('Saved'))\">Save</button>"
LARGE = json.dumps({"rows": ["x" * 1000] * 3000, "success": False}).encode()
# The body, the length that is declared, the pause between the headers and the body, and the write's fate.
BODIES = {
    "large": (LARGE, len(LARGE), 0, "failed"),
    "slow": (b'{"success": false}', None, 3, "failed"),
    "cut off": (b'{"succ', 500, 0, "unknown"),
}


@pytest.mark.parametrize(("body", "length", "pause", "fate"), BODIES.values(), ids=BODIES)
def test_the_page_says_saved_before_the_body_is_in(tmp_path, monkeypatch, body, length, pause, fate):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n" + PAGE)

        def do_POST(self):
            declared = f"Content-Length: {length}\r\n" if length else ""
            head = f"HTTP/1.0 200 OK\r\nContent-Type: application/json\r\nCache-Control: no-store\r\n{declared}\r\n"
            self.wfile.write(head.encode())
            time.sleep(pause)
            self.wfile.write(body)

    monkeypatch.chdir(tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        task = tmp_path / "task.yaml"
        task.write_text(f"start: http://127.0.0.1:{server.server_port}/\nsteps: [{{click: Save, expect: Saved}}]")
        try:
            result = unstuck.run(task)
        finally:
            server.shutdown()
    assert not result.passed and [each["fate"] for each in result.writes] == [fate]
