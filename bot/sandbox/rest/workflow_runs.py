"""Re-running workflow runs."""

from bot.sandbox.calls import Reply
from bot.sandbox.errors import Refusal, found
from bot.sandbox.model.checks import PASSING
from bot.sandbox.ops import workflows
from bot.sandbox.rest.routing import Request, route


@route(
    "POST /repos/{owner}/{repo}/actions/runs/{run_id}/rerun-failed-jobs",
    "actions/re-run-workflow-failed-jobs",
    "actions:write",
)
def rerun_failed_jobs(request: Request) -> Reply:
    suite = found(request.repo.workflow_runs.get(request.number("run_id")))
    if suite.conclusion and all(run.conclusion in PASSING for run in suite.latest):
        raise Refusal(403, "This workflow run cannot be retried")
    workflows.rerun(suite)
    return Reply(201, {})
