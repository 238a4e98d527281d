"""What becomes of the record when the head moves."""

from bot.delivery.case import Case
from bot.delivery.changes import differences
from bot.delivery.gates.ci_green import note_failures
from bot.delivery.handoff import Carried
from bot.delivery.names import Gate
from bot.delivery.questions import CommitAt, Compare

_EARLIER_HEADS = 10


def follow_head(case: Case) -> None:
    """Bind the record to the live head. All evidence about another head is void."""
    handoff, head = case.handoff, case.snapshot.head
    now = case.now.replace(microsecond=0)
    # A commit's date is its author's word, but a later one can only void approvals.
    arrived = head.committed
    if len(head.parents) > 1 and head.noticed:
        arrived = max(arrived, head.noticed)
    if handoff.head_sha != head.sha:
        _leave_head(case)
    handoff.head_since = handoff.head_since or now
    handoff.head_arrived = handoff.head_arrived or min(arrived, now)
    approvals = (review for review in case.snapshot.reviews if review.approves and review.by_writer)
    handoff.approved = {r.id: handoff.approved.get(r.id, r.sha) for r in approvals}


def _leave_head(case: Case) -> None:
    handoff = case.handoff
    old = handoff.head_sha
    was_green = any(step.gate == Gate.CI_GREEN for step in handoff.completed_steps)
    # Its checks may have failed unseen, and a push must not wash out a failure or a finding.
    if not was_green and (commit := case.snapshot.ask(CommitAt(old))):
        note_failures(case, old, commit.checks)
    handoff.carried = _carried(case)
    handoff.earlier_heads = [*handoff.earlier_heads, old][-_EARLIER_HEADS:]
    handoff.head_sha = case.head
    handoff.head_since = handoff.head_arrived = handoff.update = handoff.prediction = None
    handoff.completed_steps = []
    handoff.refused = {}
    handoff.unclear = handoff.behind = False
    handoff.queued_after = None


def _carried(case: Case) -> Carried | None:
    """What carries over, if the new head is the clean update that we asked for."""
    handoff, snapshot = case.handoff, case.snapshot
    update, head, base = handoff.update, snapshot.head, snapshot.base
    if update is None or len(head.parents) != 2 or head.parents[0] != update.head:
        return None
    merged_in = head.parents[1]
    if merged_in not in base.recent and not snapshot.ask(Compare(merged_in, base.tip)).descends:
        return None
    predicted = handoff.prediction
    as_predicted = predicted and (predicted.base, predicted.tree) == (merged_in, head.tree)
    if not as_predicted and differences(snapshot, merged_in, head.sha, update.head) != []:
        return None
    earlier = handoff.carried.heads if handoff.carried else ()
    return Carried((*earlier, update.head), update.approvals)
