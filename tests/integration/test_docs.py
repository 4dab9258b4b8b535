import ast
import os
import re
import subprocess
from pathlib import Path

import pytest
import typer.main

from unstuck.cli import app
from unstuck.tasks.loader import load_task

ROOT = Path(__file__).parents[2]
FILES = (ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md")))
PAGES = {path: path.read_text(encoding="utf-8") for path in FILES}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.DOTALL | re.MULTILINE)


def flags_of(command):
    own = {flag for each in command.params for flag in each.opts if flag.startswith("--")}
    return own.union(*map(flags_of, getattr(command, "commands", {}).values()))


def test_the_tutorial_can_be_followed(unstuck):
    environment = {**os.environ, "PATH": f"{Path(unstuck.program).parent}{os.pathsep}{os.environ['PATH']}"}
    told = []
    for name, language, text in re.findall(
        r"(?:`(\S+)`:\n\n)?```(\w+)\n(.*?)```", PAGES[ROOT / "docs/tutorial.md"], re.DOTALL
    ):
        if language != "sh":
            (unstuck.folder / name).write_text(text)
            continue
        done = subprocess.run(["sh", "-ec", text], cwd=unstuck.folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        told.append(done.stdout + done.stderr)
    assert ["stuck:" in each for each in told] == [False, True, False, False, True]
    assert "Reject" in told[1] and "Save changes" in (unstuck.folder / "ship.yaml").read_text()


@each_page
def test_examples_are_sound(page, tmp_path):
    for text in blocks(page, "yaml"):
        (tmp_path / "task.yaml").write_text(text)
        assert load_task(tmp_path / "task.yaml").steps
    for text in blocks(page, "python"):
        compile(text, page.name, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    commands = typer.main.get_command(app).commands
    for name, rest in re.findall(
        r"(?:^|`|… )unstuck ([a-z]+)\b([^`#\n]*)", "\n".join(blocks(page, "(?:sh)?")), re.MULTILINE
    ):
        assert name not in commands or set(re.findall(r"--[a-z-]+", rest)) <= flags_of(commands[name])


@each_page
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        path = page.parent / file if file else page
        assert path.exists()
        headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], (file, anchor)


def test_every_command_and_flag_is_in_the_manual():
    manual, root = "".join(PAGES.values()), typer.main.get_command(app)
    assert [flag for flag in flags_of(root) - {"--version", "--output"} if flag not in manual] == []
    assert [name for name in root.commands if not re.search(f"(unstuck |`){name}", manual)] == []
