"""A shop's back office with five faults. Each occurs once after `reset`."""

from __future__ import annotations

import threading
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

ORDERS = ("ORD-1040", "ORD-1041", "ORD-1042", "ORD-10420")
FAULTS = {
    "consent": "a cookie wall covers the page",
    "outage": "a page answers 502",
    "renamed": "the Edit link has become Modify",
    "lapse": "the login lapses as an order is saved",
    "lost reply": "a save goes through, and its reply is lost",
}
_STYLE = """body{font:16px system-ui;margin:3em auto;max-width:36em}
td,label{padding:.4em 1em .4em 0}label{display:block}
nav a{margin-right:1em}#wall{position:fixed;inset:0;background:#0008;display:grid;place-items:center}
#wall div{background:#fff;padding:2em;border-radius:.5em}"""
_NAV = "<nav><a href=/orders>Orders</a><a href=/history>History</a></nav>"
_LOGIN = """<form method=post action=/login><label>Username <input name=user></label>
<label>Password <input name=password type=password></label><button>Log in</button></form>"""
_WALL = """<div id=wall><div><p>We and our 812 partners use cookies.</p>
<button onclick="fetch('/accept-all',{method:'POST'});wall.remove()">Accept all</button>
<button onclick="wall.remove()">Only necessary</button></div></div>"""


class DemoSite(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self, password: str) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.password = f"http://127.0.0.1:{self.server_port}", password
        self.reset()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def reset(self) -> None:
        self.writes: list[str] = []
        self.signed_in, self._waiting = False, set(FAULTS)

    def trigger(self, fault: str) -> bool:
        due = fault in self._waiting
        self._waiting.discard(fault)
        return due

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Ignore the connections that the browser drops."""


class _Handler(BaseHTTPRequestHandler):
    server: DemoSite

    def do_GET(self) -> None:
        site, path = self.server, urlsplit(self.path).path
        order = path.rpartition("/")[2]
        if path == "/":
            self._page("Log in", _LOGIN, nav="")
        elif not site.signed_in:
            self._redirect("/")
        elif path == "/home":
            self._page("Back office", _WALL * site.trigger("consent"))
        elif path == "/orders" and site.trigger("outage"):
            self._page("502 Bad Gateway", "", 502, nav="")
        elif path == "/orders":
            rows = "".join(f"<tr><td>{each}<td><a href=/order/{each}>Modify</a>" for each in ORDERS)
            self._page("Orders", f"<table>{rows}</table>")
        elif path == "/history":
            self._page("History", "".join(f"<p>{escape(write)}</p>" for write in site.writes))
        elif path.startswith("/order/") and order in ORDERS:
            choice = "<label>Status <select name=status><option>Paid<option>Shipped</select></label>"
            self._page(f"Order {order}", f"<form method=post>{choice}<button>Save</button></form>")
        else:
            self._page("Page not found", "", 404)

    def do_POST(self) -> None:
        site, order = self.server, self.path.rpartition("/")[2]
        form = dict(parse_qsl(self.rfile.read(int(self.headers.get("Content-Length") or 0)).decode()))
        if self.path == "/login":
            site.signed_in = form.get("password") == site.password
            self._redirect("/home")
        elif not site.signed_in or site.trigger("lapse"):
            site.signed_in = False
            self._redirect("/?next=login")
        else:
            site.writes.append(f"{order} {form.get('status', '')}")
            if len(site.writes) == 2 and site.trigger("lost reply"):
                self._page("504 Gateway Time-out", "", 504, nav="")
            else:
                self._page("Saved", f"<p>{escape(order)} was updated.</p>")

    def _page(self, title: str, body: str, status: int = 200, nav: str = _NAV) -> None:
        page = f"<!doctype html><title>{title}</title><style>{_STYLE}</style>{nav}<h1>{title}</h1>{body}".encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Content-Length", str(len(page)))
        self.end_headers()
        self.wfile.write(page)

    def _redirect(self, location: str) -> None:
        self.send_response(303)
        self.send_header("Location", location)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        """Keep request logs out of the demo's output."""
