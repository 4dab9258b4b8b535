"""Builds a run from its parts. Only here do the engine, the operator and the language model meet."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

from unstuck.agent.browser.session import Session
from unstuck.agent.tactics.registry import TACTICS
from unstuck.agent.world import World
from unstuck.core.safety.gate import Gate
from unstuck.core.safety.ledger import Ledger
from unstuck.core.safety.write_detector import WriteDetector
from unstuck.engine.belief_tracker import BeliefTracker
from unstuck.engine.interpreter import Interpreter
from unstuck.engine.kept_login import KeptLogin
from unstuck.engine.night_recorder import NightRecorder
from unstuck.engine.run import Run
from unstuck.engine.screenshots import Screenshots
from unstuck.engine.step_log import StepLog
from unstuck.engine.verbs import CONTROL_VERBS
from unstuck.human.escalating import OperatorEscalation
from unstuck.human.lessons import replay_lesson
from unstuck.human.questions import QuestionRouter
from unstuck.job.baselines import open_baseline
from unstuck.job.preparation import Prepared
from unstuck.llm.client import Model
from unstuck.llm.do_step import do_verb, require_skills
from unstuck.llm.recovery import ask_model
from unstuck.metacog.monitor import StepMonitor
from unstuck.metacog.sentinel.learned import Learned
from unstuck.recovery.cases import CaseBase
from unstuck.recovery.storage.elements import StoredElements
from unstuck.recovery.storage.items import StoredItems
from unstuck.recovery.storage.store import Store
from unstuck.recovery.storage.writes import StoredWrites
from unstuck.recovery.strategies import ASK_MODEL, LESSON
from unstuck.runs.journal import Journal
from unstuck.runs.record import Record


@dataclass(frozen=True, slots=True)
class Parts:
    prepared: Prepared
    run: Run
    questions: QuestionRouter
    model: Model | None

    def interpreter(self) -> Interpreter:
        """Raises TaskError for a task that needs a model and has none."""
        task = self.prepared.task
        if not self.model:
            require_skills(self.run, task)
        interpreter = Interpreter(self.run, task, {**CONTROL_VERBS, "do": do_verb(self.model)})
        if pauses := self.prepared.options.pauses:
            from unstuck.shell.debugger import Debugger

            interpreter.debugger = self.run.escalation = Debugger(interpreter, self.questions, pauses)
        return interpreter


def assemble(
    prepared: Prepared,
    store: Store,
    session: Session,
    ledger: Ledger,
    items: StoredItems,
    kept_login: KeptLogin,
    learned: Learned,
) -> Parts:
    task, options, redactor, policy = prepared.task, prepared.options, prepared.redactor, prepared.policy
    gate, memory, writes = Gate(task.allow), StoredElements(store, redactor), StoredWrites(store, redactor)
    session.network.detector = WriteDetector(gate, task.reads)
    session.firewall.ledger, session.firewall.dry_run = ledger, options.dry_run
    world = World(session, gate, ledger, memory, writes, policy, redactor, task.folder, options.without)
    world.keystrokes = task.keystrokes
    record = Record(options.home, redactor, [Journal(options.home / "journal.jsonl"), *options.listeners])
    ledger.run = record.id
    world.step_pictures = step_log = StepLog(world, record)
    questions = QuestionRouter(options, record, redactor, task.name)
    run = Run(
        world,
        options,
        record,
        store,
        CaseBase(store, policy.case_half_life),
        StepMonitor(policy, learned, options.shadow),
        BeliefTracker(world.history, revises="beliefs" not in options.without),
        dict(prepared.names),
        questions,
        OperatorEscalation(questions),
        Screenshots(world, record),
        step_log,
        kept_login,
        open_baseline(prepared, store),
        NightRecorder(world),
        prepared.job,
        prepared.scope,
        prepared.inputs,
        items,
    )
    model = Model(prepared.model, policy, redactor, run.think) if prepared.model else None
    run.tactics = {**TACTICS, LESSON: partial(replay_lesson, run), ASK_MODEL: partial(ask_model, run, model)}
    return Parts(prepared, run, questions, model)
