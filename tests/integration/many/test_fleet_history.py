"""The workflow on a real Temporal server, with a stand-in for the browser's attempts."""

import asyncio

from temporalio import activity
from temporalio.client import Client
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from fixtures import services
from unstuck.fleet.attempts import _is_running, _ledger_id
from unstuck.fleet.workflow import ATTEMPT, TIDY, AttemptInput, JobOutcome, JobWorkflow, Order

QUESTIONS = 5


def test_a_job_with_a_long_history_moves_to_a_new_run_with_its_ledger_and_its_answer():
    runs, ledgers, answers = [], [], []

    @activity.defn(name=ATTEMPT)
    async def attempt(given: AttemptInput) -> JobOutcome:
        runs.append(activity.info().workflow_run_id)
        ledgers.append(_ledger_id(given.order.job, given.order.first_run))
        answers.extend(each["text"] for each in given.answers)
        question = {"key": "k", "serial": str(len(runs))} if len(runs) <= QUESTIONS else None
        return JobOutcome({"holds_lease": await _is_running(f"{runs[0]} job")}, "x" * 1_000_000, question)

    @activity.defn(name=TIDY)
    async def tidy(job: str, first_run: str) -> None:
        ledgers.append(_ledger_id(job, first_run))

    async def play(address):
        client, order = await Client.connect(address), Order("t", "t.yaml", "x" * 1_400_000, {}, "j", hold=60)
        parts = {"workflows": [JobWorkflow], "activities": [attempt, tidy]}
        async with Worker(client, task_queue="q", workflow_runner=UnsandboxedWorkflowRunner(), **parts):
            job = await client.start_workflow(JobWorkflow.run, order, id="job", task_queue="q")
            for serial in map(str, range(1, QUESTIONS + 1)):
                while (await (await job.describe()).memo_value("question", None) or {}).get("serial") != serial:
                    await asyncio.sleep(0.05)
                await job.signal(JobWorkflow.answer, args=[[serial], serial])
            return await job.result()

    with services.temporal() as address:
        outcome = asyncio.run(asyncio.wait_for(play(address), 90))
    assert len(set(runs)) == 2 and len(set(ledgers)) == 1 and outcome.result["holds_lease"]
    assert answers == list("12345")
