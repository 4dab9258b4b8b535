"""One execution of a script or a test: its options, its ledger, and the results of its pages."""

from __future__ import annotations

import asyncio
import contextlib
import importlib
import itertools
import os
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from unstuck.core.digest import digest
from unstuck.core.errors import AlreadyRunning, SetupError
from unstuck.core.extension_files import load_extensions
from unstuck.core.incident import Result
from unstuck.core.policy import load_policy
from unstuck.core.redaction import Redactor
from unstuck.core.task import Place, Step, Task
from unstuck.options import Options
from unstuck.recovery.storage.glance import is_plainly_clear
from unstuck.tasks.grammar import ALLOWANCES
from unstuck.terminal import printable

if TYPE_CHECKING:
    from unstuck.agent.browser.session import Session
    from unstuck.job.lifecycle import Work
    from unstuck.recovery.storage.store import Store
    from unstuck.scripts.calls import Call
    from unstuck.scripts.unconfirmed import UnconfirmedWrite

_SECRET_NAME = re.compile(r"PASS(WORD|WD|PHRASE)|SECRET|TOKEN|API_?KEY|CREDENTIAL|(^|_)(PASS|PIN|OTP)$", re.IGNORECASE)


class InDoubt(SetupError):
    """An earlier run of the script left a write in doubt."""


class Script:
    def __init__(self, command: list[str], options: Options, allow: Iterable[str] = (), test: str = "") -> None:
        """A test is identified by its name, and always starts fresh, since tests are meant to be repeated."""
        for word in sorted(set(allow) - set(ALLOWANCES)):
            raise SetupError(f"`{word}` cannot be allowed", f"Give any of: {', '.join(ALLOWANCES)}.", "allow")
        load_extensions()
        self._task = Task(test or Path(command[0]).name, (), allow=frozenset(allow), place=Place(command[0]))
        self._test, self._options, self.policy = test, options, load_policy(options.policy)
        self._job = digest(repr([test] if test else [str(Path(command[0]).absolute()), *command[1:]]), 12)
        self._pages, self._is_checked = itertools.count(), False
        self._places: dict[str, list[Place]] = defaultdict(list)
        self._redactor = Redactor()
        self.results: list[Result] = []
        self.heals_without_alert: list[str] = []
        self.unconfirmed: list[UnconfirmedWrite] = []

    @property
    def healed(self) -> list[str]:
        """Each thing that unstuck did, without which the script would have failed."""
        incidents = (each for result in self.results for each in result.to_dict()["incidents"] if each["resolved"])
        recovered = [f"{each['action']} at {each['place']}: {each['cause']}" for each in incidents]
        return [printable(each) for each in (*recovered, *self.heals_without_alert)]

    def check_before_start(self) -> None:
        """Raises what must keep the script from starting at all."""
        if not is_plainly_clear(str(self._options.db), self._job):
            self.check_ledger()

    def get_ready(self) -> None:
        """Does while a browser starts what the first guarded call would wait for. That call raises any error."""
        from unstuck.agent import page
        from unstuck.core.safety.gate import acts

        for name in ("scripts.routing", "job.lifecycle"):
            importlib.import_module(f"unstuck.{name}")
        page.script()
        # Its word lists are compiled at first use.
        acts("Name")
        with contextlib.suppress(SetupError):
            self.check_ledger()

    def check_ledger(self) -> None:
        if self._is_checked:
            return
        from unstuck.recovery.storage.ledger import StoredLedger, unsettled_jobs
        from unstuck.recovery.storage.store import Store
        from unstuck.runs.archive import Archive

        with contextlib.closing(Store(self._options.db)) as store:
            for job in unsettled_jobs(store, self._job):
                # Skip a job that is still running: its open entries are not in doubt.
                with contextlib.suppress(AlreadyRunning), store.lock_job(job):
                    storage = StoredLedger(store, job, self._redactor)
                    if self._test or self._options.fresh:
                        storage.clear()
                    for entry in (each for each in storage.read() if each.in_doubt):
                        fix = "Check whether it took effect. Then run with --fresh, or with UNSTUCK_FRESH=1 set."
                        raise InDoubt(f"an earlier run left {entry.action} in doubt", fix, self._task.place)
        Archive(self._options.home).prune(self.policy.keep_runs, self.policy.keep_days)
        self._is_checked = True

    async def run(self, session: Session, work: Work) -> Result:
        from unstuck.engine.kept_login import KeptLogin
        from unstuck.job.lifecycle import run_job
        from unstuck.job.preparation import Prepared
        from unstuck.recovery.storage.databases import Databases

        with contextlib.closing(await asyncio.to_thread(self._open_store)) as store:
            while True:
                job = f"{self._job}{next(self._pages):08x}"
                prepared = Prepared(
                    self._task,
                    replace(self._options, fresh=True),
                    self.policy,
                    {},
                    self._redactor,
                    [],
                    job,
                    is_resumable=False,
                )
                # Another process may be running the same script.
                with contextlib.suppress(AlreadyRunning):
                    self.results.append(
                        result := await run_job(prepared, Databases(store), session, KeptLogin(None), work)
                    )
                    return result

    def _open_store(self) -> Store:
        from unstuck.recovery.storage.store import Store

        self.check_ledger()
        return Store(self._options.db)

    def key_of(self, call: Call, step: Step) -> tuple[str, dict[str, str]]:
        """The step's key in the case base, which survives edits to the script, and its row's text."""
        within = call.finder.parsed.within if call.finder else ""
        words = call.finder.selector if call.finder else step.value or ""
        words = f"{step.verb} {words.replace(within, '${row}') if within else words}"
        if call.place not in self._places[words]:
            self._places[words].append(call.place)
        nth = self._places[words].index(call.place) + 1
        key = f"{words}{f' #{nth}' * (nth > 1)}{f' in {self._test}' * bool(self._test)}"
        return self._redactor.clean(key), {"row": within} if within else {}

    def masked(self, text: str) -> str:
        return self._redactor.clean(text)

    def hide_secrets(self, step: Step) -> None:
        """Masks what is typed into a password field, and the values of environment variables named like secrets."""
        from unstuck.core.language import lexicon

        if step.verb in ("fill", "type") and lexicon.says(str(step.target), "password"):
            self._redactor.add(step.value or "")
        for name, value in os.environ.items() if step.value else ():
            if len(value) > 3 and value in (step.value or "") and _SECRET_NAME.search(name):
                self._redactor.add(value)
