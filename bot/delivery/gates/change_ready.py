"""Gate 1: not a draft, no blocking label, no conflict."""

from functools import partial

from bot.delivery import topics
from bot.delivery.case import Case, Result, Verdict
from bot.delivery.names import Gate
from bot.delivery.policy import matches
from bot.delivery.text import code, listing

_result = partial(Result, Gate.CHANGE_READY)


def change_ready(case: Case) -> Result:
    snapshot = case.snapshot
    base = code(snapshot.base.name)
    if snapshot.draft:
        return _result(Verdict.WAIT, "It is a draft.", next_step="Mark it ready for review.")
    patterns = case.policy.ready.blocking_labels
    if labels := listing(code(label) for label in snapshot.labels if matches(patterns, label)):
        return _result(Verdict.WAIT, f"It is labelled {labels}.", next_step=f"Remove {labels}.")
    if snapshot.conflicts:
        return _result(
            Verdict.FAIL,
            f"{case.head} conflicts with {base}.",
            next_step="Resolve the conflict and push.",
            topics=(topics.branch(snapshot.base.name),),
        )
    if snapshot.conflicts is None and snapshot.is_open and not snapshot.queue_entry:
        summary = f"GitHub is still working out whether {case.head} conflicts with {base}."
        return _result(Verdict.WAIT, summary, poll=True)
    return _result(Verdict.PASS, f"{case.head} is no draft and has no conflict or blocking label.")
