"""Commits, and the checks and statuses on them."""

from collections import Counter
from collections.abc import Iterable
from functools import partial

from bot.sandbox import protection
from bot.sandbox.git.objects import Person
from bot.sandbox.graph.paging import Lazy, Page
from bot.sandbox.graph.registry import Context, attributes, resolves
from bot.sandbox.graph.views import CommitView, RefView, ref_view
from bot.sandbox.model import CheckRun, Status, Suite
from bot.sandbox.model.hub import Json

attributes("CheckRun", permalink="url", checkSuite="suite")


@resolves("Commit.url")
def url(commit: CommitView, _: Context) -> str:
    return f"{commit.repo.url}/commit/{commit.oid}"


@resolves("Commit.message")
def message(commit: CommitView, _: Context) -> str:
    return commit.data.message


@resolves("Commit.messageHeadline")
def headline(commit: CommitView, _: Context) -> str:
    return commit.data.message.partition("\n")[0]


@resolves("Commit.committedDate")
def committed_date(commit: CommitView, _: Context) -> int:
    return commit.data.committer.date


def _actor(person: Person, context: Context) -> Json:
    """GitHub links an address to an account, and shows even a bot as a User here."""
    user = context.hub.user_by_email(person.email)
    return {"name": person.name, "email": person.email, "user": user}


@resolves("Commit.author")
def author(commit: CommitView, context: Context) -> Json:
    return _actor(commit.data.author, context)


@resolves("Commit.committer")
def committer(commit: CommitView, context: Context) -> Json:
    return _actor(commit.data.committer, context)


@resolves("Commit.signature")
def signature(commit: CommitView, context: Context) -> Json | None:
    signer = context.hub.signers.get(commit.oid)
    facts = {"isValid": True, "wasSignedByGitHub": signer is context.hub.web_flow}
    return {"__typename": "GpgSignature", "signer": signer, **facts} if signer else None


@resolves("Commit.tree", needs="contents")
def tree(commit: CommitView, _: Context) -> Json:
    return {"oid": commit.data.tree}


@resolves("Commit.parents")
def parents(commit: CommitView, _: Context) -> Lazy:
    return Lazy(commit.data.parents, partial(CommitView, commit.repo))


@resolves("Commit.history")
def history(commit: CommitView, context: Context) -> Lazy:
    return Lazy(context.hub.history.log(commit.oid), partial(CommitView, commit.repo))


@resolves("Commit.status", needs="statuses")
def status(commit: CommitView, _: Context) -> Json | None:
    contexts = commit.repo.latest_statuses(commit.oid)
    state = protection.worst([each.state for each in contexts])
    return {"state": state, "contexts": contexts} if contexts else None


@resolves("Commit.statusCheckRollup", needs="checks")
def rollup(commit: CommitView, _: Context) -> Json | None:
    suites = commit.repo.suites.get(commit.oid, [])
    contexts: list[CheckRun | Status] = [run for suite in suites for run in suite.latest]
    contexts += commit.repo.latest_statuses(commit.oid)
    state = "pending" if any(map(_lags, suites)) else protection.rollup(commit.repo, commit.oid)
    return {"state": state, "contexts": contexts} if contexts else None


@resolves("StatusCheckRollupContextConnection.checkRunCountsByState")
def run_counts(page: Page, context: Context) -> list[Json]:
    runs = (each for each in page.items if isinstance(each, CheckRun))
    return _tally(conclusion(run, context) or progress(run, context) for run in runs)


@resolves("StatusCheckRollupContextConnection.statusContextCountsByState")
def status_counts(page: Page, _: Context) -> list[Json]:
    return _tally(each.state for each in page.items if isinstance(each, Status))


def _tally(states: Iterable[str]) -> list[Json]:
    return [{"state": state, "count": count} for state, count in sorted(Counter(states).items())]


@resolves("Commit.checkSuites", needs="checks")
def check_suites(commit: CommitView, _: Context) -> list[Suite]:
    return commit.repo.suites.get(commit.oid, [])[-1000:]


def _lags(subject: Suite | CheckRun) -> bool:
    suite = subject if isinstance(subject, Suite) else subject.suite
    return suite.lags_until > suite.repo.hub.clock.now()


@resolves("CheckSuite.status", "CheckRun.status")
def progress(subject: Suite | CheckRun, _: Context) -> str:
    return "in_progress" if _lags(subject) else subject.status


@resolves("CheckSuite.conclusion", "CheckRun.conclusion")
def conclusion(subject: Suite | CheckRun, _: Context) -> str | None:
    return None if _lags(subject) else subject.conclusion


@resolves("CheckRun.completedAt")
def completed_at(run: CheckRun, _: Context) -> float | None:
    return None if _lags(run) else run.completed_at


@resolves("CheckSuite.branch")
def suite_branch(suite: Suite, _: Context) -> RefView | None:
    return ref_view(suite.repo, suite.branch)


@resolves("CheckSuite.commit")
def suite_commit(suite: Suite, _: Context) -> CommitView:
    return CommitView(suite.repo, suite.sha)


@resolves("CheckSuite.checkRuns", needs="checks")
def check_runs(suite: Suite, _: Context, filter_by: Json | None = None) -> list[CheckRun]:
    wanted = filter_by or {}
    if wanted.get("appId") not in (None, suite.app.id):
        return []
    runs = suite.runs if wanted.get("checkType") == "ALL" else suite.latest
    return [run for run in runs if wanted.get("checkName") in (None, run.name)]


@resolves("CheckSuite.workflowRun", needs="actions")
def workflow_run(suite: Suite, _: Context) -> Json | None:
    if suite.workflow is None:
        return None
    return {
        "databaseId": suite.run_id,
        "event": suite.event,
        "runAttempt": suite.attempt,
        "createdAt": suite.created_at,
        "url": suite.run_url,
        "workflow": suite.workflow,
    }
