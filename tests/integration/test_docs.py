import ast
import os
import re
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
import typer.main

from fixtures.services import free_port
from unstuck.cli.commands import app
from unstuck.tasks.loader import load_task

ROOT = Path(__file__).parents[2]
FILES = (ROOT / "README.md", ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md")))
PAGES = {path: path.read_text(encoding="utf-8") for path in FILES}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.DOTALL | re.MULTILINE)


def flags_of(command):
    own = {flag for each in command.params for flag in each.opts if flag.startswith("--")}
    return own.union(*map(flags_of, getattr(command, "commands", {}).values()))


def test_the_tutorial_can_be_followed(unstuck):
    programs = f"{Path(unstuck.program).parent}{os.pathsep}{os.environ['PATH']}"
    # One shell runs it all, so that its variables last, and stops the tutorial's server as it exits.
    script = "trap 'kill $!' EXIT\n"
    for name, language, text in re.findall(
        r"(?:`(\S+)`:\n\n)?```(\w*)\n(.*?)```", PAGES[ROOT / "docs/tutorial.md"], re.S
    ):
        script += f"cat > {name} <<'FILE'\n{text}FILE\n" if name else f"{text}echo ===\n" if language == "sh" else ""
    done = subprocess.run(
        ["sh", "-ec", f"exec 2>&1\n{script}"],
        cwd=unstuck.folder,
        env={**os.environ, "PATH": programs, "PORT": str(free_port()), "no_proxy": "127.0.0.1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    _, listed, tried, mended, ran, _ = done.stdout.split("===\n")
    assert "click: Log in" in listed and "Kept: click: Save, expect: was added successfully" in tried
    assert "+      - fill: Name" in mended and 'with Name: "Auditors"' in mended and "stuck:" not in ran
    with closing(sqlite3.connect(unstuck.folder / "shop" / "db.sqlite3")) as database:
        groups = [name for (name,) in database.execute("select name from auth_group order by id")]
    assert groups == ["Trial", "Night shift", "Auditors", "Packers"]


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
