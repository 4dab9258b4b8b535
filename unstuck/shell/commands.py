"""The words that the shell takes besides steps."""

from __future__ import annotations

COMMANDS = {
    "inspect": "[WORDS]  list the page's controls, tables and messages, or those with these words",
    "text": "[WORDS]  show the page's text, or the lines with these words",
    "picture": "FILE  save a picture of the page, with the numbers that `inspect` gives",
    "expect": " give the last action the `expect` that was proposed",
    "undo": " remove the last line, and put the page back",
    "hold": "on|off  hold the writes of the lines that you type, or send them",
    "list": " show the lines that are kept",
    "save": "[FILE]  save them as a task, or write them into the task at this place",
    "help": " show this",
    "quit": " close the browser",
}
# Only at a step of a task.
AT_A_STEP = {
    "continue": " run the step, and go on",
    "next": " run the step, and pause at the one after it",
    "replace": " write the kept lines to the file in place of the step, and go on",
    "skip": " go on without the step, this time",
}


def help_lines(commands: dict[str, str]) -> list[str]:
    rows = [
        (f"{name} {about.partition('  ')[0]}" if about[0] != " " else name, about.rpartition("  ")[2].strip())
        for name, about in commands.items()
    ]
    lead = "Type a step on one line, such as `click: Save` or `fill: Name, with: Ada`. Tab completes it from the page."
    return [lead, *(f"  {usage:18}{meaning}" for usage, meaning in rows)]
