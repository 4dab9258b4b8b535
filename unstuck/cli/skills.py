"""`unstuck skills`: the steps cached from successful `do` steps."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from unstuck.cli import flags
from unstuck.cli.existing import Force, Output
from unstuck.cli.output import print_lines
from unstuck.core.errors import TaskError

if TYPE_CHECKING:
    from unstuck.recovery.skills import Skill, Skills

app = typer.Typer(help="List, export and forget the skills cached from `do` steps.", no_args_is_help=True)


@contextlib.contextmanager
def _skills(db: str) -> Iterator[Skills]:
    from unstuck.recovery.skills import Skills
    from unstuck.recovery.storage.store import open_to_read

    with contextlib.closing(open_to_read(db)) as store:
        yield Skills(store)


def _get(skills: Skills, number: int) -> Skill:
    if not (skill := next((each for each in skills.cards() if each.id == number), None)):
        raise TaskError(f"there is no skill {number}", "`unstuck skills list` shows the numbers.")
    return skill


@app.command("list")
def list_skills(db: flags.Database = "cases.db") -> None:
    """List the skills."""
    from unstuck.terminal import printable

    with _skills(db) as skills:
        for each in (found := skills.cards()):
            stats = f"trusted {each.trust:.0%}, worked {each.successes} of {each.successes + each.failures}"
            print(printable(f"{each.id}  {each.card.applies['do']}  at {each.site}{each.card.page}  {stats}"))
    print_lines(["No skills yet."] * (not found))


@app.command()
def export(number: int, output: Output = None, force: Force = False, db: flags.Database = "cases.db") -> None:
    """Write a skill as a plain task, which needs no model."""
    from unstuck.core.task import Place
    from unstuck.core.templates import with_references
    from unstuck.recordings.draft import Draft, step_at
    from unstuck.recordings.saving import check_overwrite, save

    check_overwrite(output, force=force)
    with _skills(db) as skills:
        skill, body = _get(skills, number), skills.body(number)
    card, place = skill.card, Place(str(output or Path("skill")))
    draft = Draft(card.applies["do"].replace("${", "{"), place, is_recording=False)
    draft.steps = [step_at(place, {"goto": draft.address(skill.site + card.page)})] * ("#" not in card.page)
    bound = "This was chosen from the data that the page showed then."
    draft.steps += [step_at(place, with_references(each["step"]), bound * bool(each["bound"])) for each in body]
    draft.steps[-1]["expect"] = card.applies["expect"]
    draft.secrets = dict.fromkeys(card.secrets)
    print_lines(save(draft, output))


@app.command()
def forget(number: int, db: flags.Database = "cases.db") -> None:
    """Delete a skill."""
    with _skills(db) as skills:
        skills.forget(_get(skills, number).id)
