"""Gate 6: the base holds the verified change and nothing else, and its checks pass."""

import re
from functools import partial

from bot.delivery import topics
from bot.delivery.case import Awaited, Case, Result, Verdict, after
from bot.delivery.changes import differences
from bot.delivery.gates.security import is_security
from bot.delivery.handoff import MergeRecord
from bot.delivery.names import Gate
from bot.delivery.policy import matches
from bot.delivery.questions import CommitAt, Compare
from bot.delivery.snapshot import Ancestor, Check, Commit, Merged
from bot.delivery.tally import Tally, is_named, last_change, named, still_until, tally
from bot.delivery.text import code, link, listing

_result = partial(Result, Gate.POST_MERGE_VERIFY)
_failed = partial(_result, Verdict.FAIL, ends="failed")
_unverified = partial(_result, Verdict.FAIL, ends="unverified")

# The tip of a branch also collects scheduled and manual runs, which say nothing about the merge.
_CAUSED_BY_MERGE = ("", "push", "merge_group", "workflow_run", "deployment", "deployment_status")
_EXPECTED_AGAIN = ("", "push")
# How long GitHub's reads may trail a merge.
_LAG = 10
_MAX_EXPECTED = 100


def post_merge_verify(case: Case, merged: Merged, record: MergeRecord) -> Result:
    commit = merged.commit
    if commit is None:
        return _unless_lagging(case, merged, _unverified("GitHub names no merge commit."))
    record.sha = commit.sha
    if problem := _off_base(case, commit):
        return problem if problem.ends == "stopped" else _unless_lagging(case, merged, problem)
    return _other_change(case, commit, record) or _checks(case, merged, commit, record)


def _unless_lagging(case: Case, merged: Merged, problem: Result) -> Result:
    until = after(merged.at, _LAG)
    if case.now >= until:
        return problem
    summary = "Waiting for GitHub to show the merge on the base."
    return _result(Verdict.WAIT, summary, revisit=until, poll=True)


def _off_base(case: Case, commit: Commit) -> Result | None:
    snapshot, base = case.snapshot, case.snapshot.base
    if not base.tip:
        return _unverified(f"{code(base.name)} no longer exists.")
    messages = [landed.message for landed in base.recent.values()]
    if commit.sha not in base.recent:
        since = snapshot.ask(Compare(commit.sha, base.tip))
        if not since.descends:
            return _failed(f"{code(base.name)} does not contain the merge commit {commit.sha}.")
        messages = list(since.messages)
    name = re.escape(f"{snapshot.repository.name}#{snapshot.number}")
    reverts = re.compile(rf"^(?:This reverts commit {commit.sha}|Reverts {name}\b)", re.MULTILINE)
    if any(map(reverts.search, messages)):
        summary = f"The merge commit {commit.sha} was rolled back before it was verified."
        return _result(Verdict.FAIL, summary, ends="stopped")
    return None


def _other_change(case: Case, commit: Commit, record: MergeRecord) -> Result | None:
    """Find the base as it was before the merge, and see that only the change lies in between."""
    if record.base_before:
        return None
    if len(commit.parents) > 1 and commit.parents[1] != case.head:
        return _failed(f"{commit.sha} merges {commit.parents[1]}, not the verified {case.head}.")
    predicted = case.handoff.prediction
    wrong: list[str] | None = None
    for depth in _depths(case, commit, record):
        lineage = _lineage(case, commit, depth)
        if not lineage:
            continue
        before = lineage[0].sha
        as_predicted = predicted and (predicted.base, predicted.tree) == (before, commit.tree)
        found = [] if as_predicted else differences(case.snapshot, before, commit.sha, case.head)
        if found == []:
            record.base_before, record.expected = before, _seen_before(lineage)
            return None
        wrong = wrong or found
    if wrong:
        files = listing(map(code, wrong))
        return _failed(f"{commit.sha} differs from the verified change {case.head} in {files}.")
    return _unverified(f"GitHub's diffs are too large to compare {commit.sha} with {case.head}.")


def _depths(case: Case, commit: Commit, record: MergeRecord) -> list[int]:
    """How many commits the merge may have added. A rebase drops merge commits and empty ones."""
    snapshot = case.snapshot
    method = case.handoff.method if case.is_us(record.by) else None
    if len(commit.parents) > 1 or method == "squash":
        return [1]
    count = snapshot.commit_count
    count -= sum(each.message.startswith("Merge ") for each in snapshot.commits)
    rebased = [count, snapshot.commit_count, count - 1, count - 2]
    return [depth for depth in dict.fromkeys(rebased if method else [1, *rebased]) if depth > 0]


def _lineage(case: Case, commit: Commit, depth: int) -> tuple[Ancestor, ...]:
    """The first-parent ancestors of `commit`, from `depth` steps back."""
    if depth <= len(commit.lineage):
        return commit.lineage[depth - 1 :]
    first = case.snapshot.ask(CommitAt(f"{commit.sha}~{depth - 1}"))
    return first.lineage if first else ()


def _seen_before(lineage: tuple[Ancestor, ...]) -> tuple[str, ...]:
    """The checks of the newest earlier commit that has any; the last may be too new to have."""
    for ancestor in lineage:
        ran = (c for c in ancestor.checks if c.conclusion != "skipped")
        if titles := [check.title for check in ran if check.trigger in _EXPECTED_AGAIN]:
            return tuple(dict.fromkeys(titles))[:_MAX_EXPECTED]
    return ()


def _tally(case: Case, commit: Commit) -> Tally:
    rules = case.policy.post_merge

    def counts(check: Check) -> bool:
        if is_named(rules.checks or (), check):
            return True
        heeded = not is_named(rules.ignore, check) or is_security(case, check)
        return heeded and check.trigger in _CAUSED_BY_MERGE

    return tally(commit.checks, counts)


def _checks(case: Case, merged: Merged, commit: Commit, record: MergeRecord) -> Result:
    base = case.snapshot.base
    judged = commit
    if record.followed_to:
        judged = case.snapshot.ask(CommitAt(record.followed_to)) or commit
    counts = _tally(case, judged)
    if counts.blocked and not counts.failed and base.tip != judged.sha:
        # A newer commit cancelled the run. It contains this merge, so its checks speak for both.
        record.followed_to = base.tip
        judged = case.snapshot.ask(CommitAt(base.tip)) or judged
        counts = _tally(case, judged)
    where = judged.sha if judged is commit else f"{judged.sha}, whose push cancelled the first run"
    if counts.failed:
        return _failed(f"{named(counts.failed)} failed on {where}.")
    if waiting := _unfinished(case, merged, judged, counts, record):
        return waiting
    ran = f"{counts.in_words()} on {where}: {named(counts.passed)}"
    if counts.empty:
        ran = "No check was expected on it, and none started"
    summary = f"{code(base.name)} contains {commit.sha}, which holds {case.head} and nothing else."
    return _result(Verdict.PASS, summary, (ran,))


def _missing(case: Case, commit: Commit, record: MergeRecord) -> tuple[list[str], list[str]]:
    """The checks that are expected, and those of them that have not started."""
    rules = case.policy.post_merge
    if rules.checks is not None:
        started = [
            name for name in rules.checks if any(is_named((name,), c) for c in commit.checks)
        ]
        return list(rules.checks), [name for name in rules.checks if name not in started]
    titles = {check.title for check in commit.checks}
    expected = [title for title in record.expected if not _is_ignored(rules.ignore, title)]
    return expected, [title for title in expected if title not in titles]


def _is_ignored(patterns: tuple[str, ...], title: str) -> bool:
    return matches(patterns, title, *title.split(" / ", 1))


def _unfinished(
    case: Case, merged: Merged, commit: Commit, counts: Tally, record: MergeRecord
) -> Result | None:
    rules = case.policy.post_merge
    expected, missing = _missing(case, commit, record)
    quiet = 0 if expected else case.policy.ci.quiet_period.seconds
    limit = after(merged.at, rules.timeout.seconds)
    if counts.pending and case.now >= limit:
        return _unverified(f"{named(counts.pending)} did not finish within {rules.timeout}.")
    deadline = None
    if missing or counts.blocked or counts.empty:
        start = max(merged.at, commit.committed) if record.followed_to else merged.at
        deadline = still_until(start, rules.start_timeout.seconds)
    elif not counts.pending:
        deadline = still_until(last_change(commit.activity, case.now) or merged.at, quiet)
    if deadline and case.now >= deadline and not counts.pending:
        if counts.blocked:
            return _unverified(f"{named(counts.blocked)} did not run to the end on {commit.sha}.")
        if missing:
            names = listing(map(code, missing))
            return _unverified(
                f"{names} did not start on {commit.sha} within {rules.start_timeout}."
            )
        return None
    checks = link("the checks", f"{case.snapshot.repository.url}/commit/{commit.sha}/checks")
    details = (
        f"Expected: {listing(map(code, expected), 10)}"
        if expected
        else f"None is expected; any that starts within {rules.start_timeout} must pass"
    )
    watched = (
        topics.commit(commit.sha),
        *[topics.branch(case.snapshot.base.name)] * bool(counts.blocked),
    )
    return _result(
        Verdict.WAIT,
        f"The merge holds the verified change. Waiting for {checks} on {commit.sha}.",
        (details,),
        revisit=limit if limit > case.now else None,
        awaited=Awaited(counts.pending_names, missing, (), rules.ignore, deadline, quiet),
        topics=watched,
    )
