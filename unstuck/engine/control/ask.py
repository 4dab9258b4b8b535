"""`ask`: asks the operator for a value."""

from __future__ import annotations

from unstuck.core.incident import Stop
from unstuck.core.language import lexicon
from unstuck.core.ports import Question
from unstuck.core.task import Step
from unstuck.engine.interpreter import ControlVerb, Interpreter
from unstuck.engine.step_ids import Position


async def _ask(interpreter: Interpreter, step: Step, at: Position) -> None:
    run, progress, name = interpreter.run, interpreter.start(step, at), step.name or "answer"
    question, number = progress.step.value or "", progress.goal.number
    is_secret = lexicon.says(f"{question} {name}", "one_time", "password")
    if (earlier := run.world.ledger.earlier.get(at.path)) and not is_secret:
        answer = earlier.data.get("value")
    else:
        answer = await run.questions.ask(Question(question, "value", key=f"value {at.path}"))
    if answer is None:
        raise Stop("needs_human", f"step {number} at {step.place} asks: {question}")
    if answer.strip() == "abort":
        raise Stop("failed", f"the operator ended the run at step {number}", final=True)
    if is_secret:
        run.world.redactor.add(answer.strip())
    run.names[name] = answer.strip()
    run.world.ledger.done(at.path, str(progress.step), number, value=None if is_secret else answer)
    interpreter.report(progress)


VERB = ControlVerb(_ask)
