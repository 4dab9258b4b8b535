"""One sitting at the shell's prompt. Its lines come as answers do: from the terminal, the live page or a program."""

from __future__ import annotations

import contextlib
import difflib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from unstuck.agent.browser.session import Interrupted
from unstuck.agent.progress import Progress
from unstuck.core.errors import TaskError, UnstuckError
from unstuck.core.incident import Stop
from unstuck.core.items import item_at
from unstuck.core.ports import Question
from unstuck.core.task import Step
from unstuck.engine.interpreter import Interpreter
from unstuck.human.offers import one_line
from unstuck.human.questions import QuestionRouter
from unstuck.human.takeover import Takeover
from unstuck.runs.answers import HAND_BACK
from unstuck.shell.commands import AT_A_STEP, COMMANDS, help_lines
from unstuck.shell.effects import PageState
from unstuck.shell.kept_lines import Secrets, check_no_secret, new_task, save_new_task
from unstuck.shell.listing import take_listing
from unstuck.shell.rounds import for_every_round
from unstuck.shell.trial import LineRunner
from unstuck.shell.write_back import TaskFiles
from unstuck.tasks.data import step_to_data
from unstuck.tasks.grammar import VERBS
from unstuck.tasks.loader import parse_answer
from unstuck.tasks.variables import names_used
from unstuck.tasks.writing import task_as_yaml

_ALIASES = {"exit": "quit", "abort": "quit", "retry": "continue", "?": "help", "ls": "inspect"}
_MOST_TEXT = 300


@runtime_checkable
class Completing(Protocol):
    """An operator that completes lines, and keeps a history."""

    shell: Shell | None

    def remember(self, line: str) -> None: ...


class Shell:
    def __init__(
        self,
        interpreter: Interpreter,
        questions: QuestionRouter,
        takeover: Takeover,
        anchor: Progress,
        files: TaskFiles,
        secrets: Secrets,
    ) -> None:
        """`anchor` is the step at which the task is paused. At its end that has no written step."""
        self._interpreter, self._run, self._questions = interpreter, interpreter.run, questions
        self._takeover, self._anchor, self._files, self._secrets = takeover, anchor, files, secrets
        self.lines = LineRunner(interpreter, takeover, anchor, secrets)
        self._say, self._step = self.lines.say, anchor.goal.written
        self.commands = {**COMMANDS, **(AT_A_STEP if self._step else {})}
        self._file: Path | None = None
        self._saved: list[Step] = []
        # The first line that was written back has an `expect`, which was seen to hold.
        self.has_checked_step = self.has_held_step = False

    @property
    def holds_writes(self) -> bool:
        return self._run.world.session.firewall.dry_run

    async def offers(self) -> list[dict[str, Any]]:
        return (await take_listing(self._run.world, is_whole=True)).offers

    async def talk(self, where: str) -> str:
        """Returns the word of `AT_A_STEP` that ends it, or "quit"."""
        with self._sitting():
            while (line := await self._questions.ask(self._question(where), self._takeover)) is not None:
                try:
                    if word := await self._take(line.strip()):
                        return word
                except UnstuckError as error:
                    self._run.record.add("refused", text=str(error))
                except Stop as stop:
                    self._run.record.add("refused", text=stop.reason)
                except Interrupted:
                    self._run.record.add("refused", text="The page was changing. Try again.")
            return self._quit()

    @contextlib.contextmanager
    def _sitting(self) -> Iterator[None]:
        firewall, operator = self._run.world.session.firewall, self._run.options.operator
        if isinstance(operator, Completing):
            operator.shell = self
        firewall.dry_run &= bool(self._interpreter.task.steps) or bool(
            self._run.options.pauses and self._run.options.pauses.holds
        )
        try:
            yield
        finally:
            self._takeover.stop_gestures()
            # The task's own steps are a dry run or not, whatever `hold` said.
            firewall.dry_run = self._run.options.dry_run

    def _question(self, where: str) -> Question:
        words = ["expect"] * bool(self.lines.proposal) + [
            "inspect",
            "undo",
            "list",
            f"hold {'off' if self.holds_writes else 'on'}",
        ]
        words += (
            [*AT_A_STEP, "save"] if self._step else ["save" if self._interpreter.task.steps or self._file else "save …"]
        )
        choices = tuple((word, self.commands[word.split()[0]].rpartition("  ")[2].strip()) for word in (*words, "quit"))
        return Question(where + " Writes are held." * self.holds_writes, "shell", (), choices, "shell")

    async def _take(self, line: str) -> str | None:
        self._takeover.stop_gestures()
        word, _, rest = line.partition(" ")
        word = _ALIASES.get(word.lower(), word.lower())
        if line.lower() == HAND_BACK or line.startswith("#"):
            return None
        if word in self.commands:
            self._remember(line)
            return await self._command(word, rest.strip().strip("\"'"))
        if word in AT_A_STEP:
            raise TaskError(
                f"`{word}` is for a pause at one of a task's steps", "The task has no more. `quit` ends the shell."
            )
        if ":" not in line and word not in VERBS:
            near = difflib.get_close_matches(word, self.commands, 1)
            raise TaskError(
                "that is no step and no command", f"Did you mean `{near[0]}`?" if near else "`help` lists them."
            )
        count = len(self.lines.kept)
        if await self.lines.run(parse_answer(line)) and len(self.lines.kept) > count:
            self._remember(one_line(step_to_data(self.lines.kept[-1].step)))
        return None

    def _remember(self, line: str) -> None:
        if isinstance(operator := self._run.options.operator, Completing) and not self._run.world.redactor.holds_secret(
            line
        ):
            operator.remember(line)

    async def _command(self, word: str, rest: str) -> str | None:
        world = self._run.world
        match word:
            case "inspect":
                self._say(*(await take_listing(world, rest)).lines("`inspect WORDS`"))
            case "picture":
                await take_listing(world, picture=(path := Path(rest or "page.png").expanduser()))
                self._say(f"Saved {path}.")
            case "text":
                found = [line for line in (await PageState.now(world)).lines if rest.casefold() in line.casefold()]
                self._say(*found[:_MOST_TEXT] or ["Nothing was found."], *["…"] * (len(found) > _MOST_TEXT))
            case "expect" if rest or not self.lines.proposal:
                raise TaskError(
                    "no `expect` is proposed" if not rest else "it lacks its colon", "Give one: `expect: WORDS`."
                )
            case "expect" if self.lines.proposal:
                self.lines.attach(self.lines.proposal)
            case "undo":
                await self.lines.undo()
            case "hold":
                self._hold(rest.lower())
            case "list":
                self._say(*task_as_yaml({"steps": self._kept_data()}).splitlines()[1:] or ["No line is kept."])
            case "save":
                self._save(rest)
            case "help":
                self._say(*help_lines(self.commands))
            case _:
                return self._leave(word)
        return None

    def _leave(self, word: str) -> str:
        if word == "replace":
            self._write_back(replaces=True)
        return self._quit() if word == "quit" else word

    def _hold(self, how: str) -> None:
        if how not in ("", "on", "off"):
            raise TaskError("`hold` takes on or off")
        if how == "off" and self._run.options.dry_run and item_at(self._anchor.goal.path):
            fix = "Start with --no-dry-run, so that the item is recorded."
            raise TaskError("a dry run does not record this item, so its write could be made a second time", fix)
        self._run.world.session.firewall.dry_run = how != "off"
        self._say(
            "Writes are held, except a login's." if how != "off" else "The lines that you type now send their writes."
        )

    def _kept_data(self) -> list[dict[str, Any]]:
        return [step_to_data(line.step) for line in self.lines.kept]

    def _new_task(self, name: str) -> dict[str, Any]:
        task = new_task(name, self._interpreter.task.start, self.lines.kept, self._run.options, self._secrets)
        check_no_secret(task["steps"], self._run.world.redactor)
        return task

    def _save(self, rest: str) -> None:
        if not self.lines.kept:
            raise TaskError("no line is kept", "Type a step first.")
        if self._interpreter.task.steps:
            if rest and Path(rest).resolve() != Path(self._interpreter.task.place.file).resolve():
                raise TaskError(
                    "these lines belong in the task that is paused", "Type `save` alone, or `list` to see them."
                )
            self._write_back(replaces=False)
            return
        name = rest.removesuffix("--force").strip().strip("\"'")
        if not (path := Path(name).expanduser() if name else self._file):
            raise TaskError("it needs a file", "Type `save task.yaml`.")
        if path.exists() and path != self._file and not rest.endswith("--force"):
            raise TaskError("the file exists, and was left as it is", "Name another, or add --force.", path)
        save_new_task(task := self._new_task(path.stem), path)
        self._file, self._saved = path, [line.step for line in self.lines.kept]
        self._say(f"Saved {path}.", *self._advice(task.get("secrets", ())))

    def _advice(self, secrets: Sequence[str]) -> Iterator[str]:
        if secrets:
            yield f"Set {', '.join(secrets)} in the environment before a run."
        for line in self.lines.kept:
            if (line.wrote or line.was_held) and not line.step.expect:
                yield f"`{one_line(step_to_data(line.step))}` writes and has no `expect`. Give it one."

    def _write_back(self, *, replaces: bool) -> None:
        if not self.lines.kept:
            raise TaskError(
                "no line is kept to take the step's place", "Type the right step first, or `skip` this one."
            )
        kept = self.lines.kept
        if not replaces and kept[0].is_tasks_own:
            raise TaskError("the first line is the step itself, which the task would then do twice", "Type `replace`.")
        if replaces and any(line.was_held for line in kept) and not self._run.options.dry_run:
            fix = "Type `undo`, `hold off` and the line again."
            raise TaskError("a line's write was held, so the run would go on without it", fix)
        steps = for_every_round(kept, self._anchor, self._interpreter.task, replaces=replaces)
        check_no_secret([step_to_data(each) for each in steps], self._run.world.redactor)
        used = names_used(tuple(steps))
        secrets = [name for name in self._secrets.declared if name in used]
        placed, diff = self._files.write(self._step, steps, secrets, replaces=replaces)
        for step in placed:
            self._interpreter.outline.add(step, self._anchor.goal.number, is_remembered=True)
        self._say(*diff, *self._advice([name for name in secrets if name not in self._interpreter.task.secrets]))
        self.has_checked_step, self.has_held_step = bool(steps[0].expect), any(line.was_held for line in kept)
        self.lines.kept.clear()

    def _quit(self) -> str:
        """Nothing that worked is lost."""
        if self.lines.kept and [line.step for line in self.lines.kept] != self._saved:
            data = {"steps": self._kept_data()}
            with contextlib.suppress(TaskError):
                data = data if self._interpreter.task.steps else self._new_task("task")
            self._say("These lines were not saved:", *task_as_yaml(data).splitlines())
        return "quit"
