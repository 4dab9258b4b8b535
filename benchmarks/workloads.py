"""Healthy jobs, most of 120 actions, each with its site, in the forms that unstuck and its peers take."""

from __future__ import annotations

import contextlib
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from benchmarks.distance import far_away
from fixtures.site import Site

FORM = """<form onsubmit="event.preventDefault();send('save','Saved '+n.value,{n:n.value})">
<label>Name <input id=n></label>
<label>Size <select><option>Small<option>Large</select></label><button>Save</button></form>"""
_CSS = {
    "Name": "#n",
    "Size": "select",
    "Save": "label + button, [name=_save]",
    "Username:": "#id_username",
    "Password:": "#id_password",
    "Log in": "[type=submit]",
    "Add group": ".object-tools .addlink",
    "Name:": "#id_name",
}
_BARE = """
import sys
from playwright.sync_api import sync_playwright
with sync_playwright() as playwright:
    page = playwright.chromium.launch(executable_path=sys.argv[1] or None).new_page()
"""


class Action(NamedTuple):
    # "fill" or "select", or the role of what is clicked, after that of what it is in.
    kind: str
    name: str
    # What is entered, or what a click is to show.
    text: str = ""


@dataclass(frozen=True)
class Workload:
    url: str
    actions: list[Action]
    expected_writes: int
    # Returns the number of writes the site has received since the last call.
    take_writes: Callable[[], int]
    clicks_navigate: bool = False

    def as_task(self) -> dict[str, Any]:
        def step(kind: str, name: str, text: str) -> dict[str, str]:
            if kind in ("fill", "select"):
                return {kind: name, "with" if kind == "fill" else "option": text}
            return {"click": name} | ({"expect": text} if text else {})

        return {"start": self.url, "steps": [step(*each) for each in self.actions]}

    def as_script(self) -> str:
        lines = [f"page.goto({self.url!r})"]
        for kind, name, text in self.actions:
            if kind in ("fill", "select"):
                lines.append(f"page.get_by_label({name!r}).{'fill' if kind == 'fill' else 'select_option'}({text!r})")
            else:
                *around, role = kind.split()
                scope = "".join(f".get_by_role({each!r})" for each in around)
                lines.append(f"page{scope}.get_by_role({role!r}, name={name!r}, exact=True).click()")
                lines += [f"page.get_by_text({text!r}){'.first' * bool(around)}.wait_for()"] * bool(text)
        return _BARE + "".join(f"    {line}\n" for line in lines)

    def as_recording(self) -> dict[str, Any] | None:
        """Uses only CSS selectors, which the Recorder replays fastest. None for a site that has no stable ones."""
        if any(each.name not in _CSS for each in self.actions):
            return None
        steps: list[dict[str, Any]] = [{"type": "navigate", "url": self.url}]
        for kind, name, text in self.actions:
            if kind in ("fill", "select"):
                steps.append({"type": "change", "value": text, "selectors": [_CSS[name]]})
                continue
            events = [{"type": "navigation"}] * self.clicks_navigate
            click = {"type": "click", "offsetX": 4, "offsetY": 4, "selectors": [_CSS[name]], "assertedEvents": events}
            shown = {"type": "waitForExpression", "expression": f"document.body.textContent.includes({text!r})"}
            steps += [click, shown] if text else [click]
        return {"title": "benchmark", "steps": steps}


@contextlib.contextmanager
def form_beside(markup: str, rounds: int = 40) -> Iterator[Workload]:
    actions = [
        action
        for name in map("item-{}.".format, range(rounds))
        for action in (("fill", "Name", name), ("select", "Size", "Large"), ("button", "Save", f"Saved {name}"))
    ]
    with Site({"/": FORM + markup}) as site:

        def take_writes() -> int:
            count, site.writes[:] = len(site.writes), []
            return count

        yield Workload(site.url, [Action(*each) for each in actions], rounds, take_writes)


def rows(count: int) -> str:
    cells = "".join(f"<tr><td>Order {n}<td>Customer {n}<td><button>Open {n}</button>" for n in range(count))
    return f"<table>{cells}</table>"


def nodes(count: int) -> str:
    """Cards of ten elements, one of them a link."""
    card = (
        "<div><h3>Note {0}</h3><p><b>From</b> <i>desk {0}</i></p><ul><li>One<li>Two<li><a href=#{0}>More</a></ul></div>"
    )
    return "".join(map(card.format, range(count // 10)))


@contextlib.contextmanager
def django_admin() -> Iterator[Workload]:
    from fixtures.django_admin import PASSWORD, USER

    actions = [("fill", "Username:", USER), ("fill", "Password:", PASSWORD), ("button", "Log in")]
    for n in range(39):
        actions += [("link", "Add group"), ("fill", "Name:", f"team {n}"), ("button", "Save", "was added successfully")]
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "fixtures.django_admin", database := Path(folder, "admin.db")]

        def take_writes() -> int:
            with contextlib.closing(sqlite3.connect(database)) as connection, connection:
                return connection.execute("DELETE FROM auth_group").rowcount

        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
            try:
                url = f"{server.stdout.readline().strip()}auth/group/"
                yield Workload(url, [Action(*each) for each in actions], 39, take_writes, clicks_navigate=True)
            finally:
                server.kill()


@contextlib.contextmanager
def distant_django_admin() -> Iterator[Workload]:
    with django_admin() as work, far_away(near := urlsplit(work.url).port or 0) as port:
        yield replace(work, url=work.url.replace(f":{near}/", f":{port}/"))


@contextlib.contextmanager
def mlflow(rounds: int = 15) -> Iterator[Workload]:
    """A single-page app, which is installed at first use. The job has 60 actions."""
    from fixtures.apps.instance import Instance, free_port, serving
    from fixtures.apps.mlflow import APP

    actions = []
    for name in map("trial-{}-x".format, range(rounds)):
        actions += [("link", "Experiments"), ("button", "Create"), ("fill", "Experiment Name", name)]
        actions += [("dialog button", "Create", name)]
    with tempfile.TemporaryDirectory() as folder:
        instance = Instance(Path(folder), port := free_port(), f"http://127.0.0.1:{port}", "")

        def take_writes() -> int:
            with contextlib.closing(sqlite3.connect(instance.data / APP.database)) as connection, connection:
                return connection.execute("DELETE FROM experiments WHERE name LIKE 'trial-%'").rowcount

        APP.seed(instance)
        with serving(APP.launch(instance), instance):
            yield Workload(instance.public_url, [Action(*each) for each in actions], rounds, take_writes)


WORKLOADS = {
    "form": partial(form_beside, ""),
    "rows": partial(form_beside, rows(1000)),
    "nodes": partial(form_beside, nodes(20_000)),
    "django": django_admin,
    "distant": distant_django_admin,
    "mlflow": mlflow,
}
