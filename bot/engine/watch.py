"""What a waiting delivery remembers between passes, to tell which events are worth a read.

Forgetting it costs one read. It can delay a look until the next timer or sweep, and nothing more.
"""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct, field

from bot.delivery import questions as ask
from bot.delivery import topics
from bot.delivery.case import Awaited, Decision
from bot.delivery.names import Gate
from bot.delivery.policy import matches
from bot.delivery.snapshot import Commit, Question, Snapshot, State
from bot.engine.work import Signal

# Seconds between the end of a workflow's last known job and a look, should its own event be lost.
WORKFLOW_GRACE = 3.0
# How often to look again for something that a webhook told of and the API does not show.
MAX_LAGGING = 4
_MAX_CLAIMS = 20
_MAX_POLL = 60.0
_A_DAY = 86400.0


class Watch(Struct, omit_defaults=True):
    """Times are seconds since the epoch, on GitHub's clock. With no `topics`, nothing waits."""

    topics: set[str] = field(default_factory=set)
    head: str = ""
    merged: bool = False
    # The commits under judgement, their checks by id, and those for which a gate waits.
    commits: set[str] = field(default_factory=set)
    states: dict[str, str] = field(default_factory=dict)
    awaited: Awaited | None = None
    pending: set[str] = field(default_factory=set)
    missing: set[str] = field(default_factory=set)
    due: float | None = None
    polls: int = 0
    # What webhooks have said and no read has shown yet.
    claims: list[Signal] = field(default_factory=list)
    lagging: int = 0
    green_at: float = 0
    # What to fetch beside the next read.
    logins: list[str] = field(default_factory=list)
    base: str = ""
    green: bool = False
    analyses: bool = False
    classic: bool = False
    open_check: tuple[str, str] | None = None

    def hear(self, signals: Sequence[Signal], us: str, now: float) -> float | None:
        """Seconds until a look is worth it: 0 for now, None to leave the timer as it is."""
        heard = [(signal, self._hear(signal, us)) for signal in signals]
        news = [signal for signal, weight in heard if weight is not None]
        self.claims = [*self.claims, *filter(_is_claim, news)][-_MAX_CLAIMS:]
        self.green_at = max([self.green_at, *(signal.received for signal in news)])
        if any(weight for _, weight in heard):
            return 0
        return self._until_worthwhile(now) if news else None

    def _hear(self, signal: Signal, us: str) -> bool | None:
        """True: look now. False: noted. None: no news."""
        if signal.kind == "check":
            if topics.commit(signal.sha) not in self.topics:
                return None
            if signal.sha in self.commits:
                return self._hear_check(signal)
            # On someone else's commit, only the end of a whole run matters.
            return (signal.state != State.PENDING and not signal.suite) or None
        if signal.kind == "topic":
            return signal.name in self.topics or None
        if signal.kind == "change":
            is_own = signal.actor == us and signal.name != "synchronize"
            if is_own and (signal.name != "closed" or self.merged or not self.topics):
                return None
            return bool(self.topics or signal.state) or None
        return True

    def _hear_check(self, signal: Signal) -> bool | None:
        id, known, awaited = signal.id, self.states.get(signal.id), self.awaited
        is_pending = signal.state == State.PENDING
        # A job never goes back to pending, so that is an event out of order.
        if known == signal.state or (known and is_pending and id.startswith("run:")):
            return None
        self.states[id] = signal.state
        if awaited is None:
            return True
        if id not in self.pending and matches(awaited.ignore, signal.name):
            # Being required, or a security check, can outrank the list; only a read can tell.
            return signal.state != State.PASSED or signal.name in self.missing
        if signal.state in (State.FAILED, State.CANCELLED) or (known and is_pending):
            return True
        if awaited.failing:
            return signal.name in awaited.failing or id.startswith("suite:") or None
        self.missing = {name for name in self.missing if not _could_be(name, signal.name)}
        if signal.suite and signal.suite not in self.states:
            self.states[signal.suite] = State.PENDING
            self.pending.add(signal.suite)
        if not is_pending:
            self.pending.discard(id)
        elif self.states.get(signal.suite) != State.PENDING or signal.suite in self.pending:
            self.pending.add(id)
        return False

    def _until_worthwhile(self, now: float) -> float | None:
        awaited = self.awaited or Awaited()
        if self.pending:
            only_workflows = all(id.startswith("suite:") for id in self.pending)
            has_jobs = any(id.startswith("run:") for id in self.states)
            wait = WORKFLOW_GRACE if only_workflows and has_jobs else None
        elif self.missing:
            wait = awaited.deadline.timestamp() - now if awaited.deadline else 0
        else:
            wait = awaited.quiet and awaited.quiet + 1
        waits = [each for each in (wait, self.due and self.due - now) if each is not None]
        return max(0, min(waits, default=_A_DAY))

    def expected(self) -> list[Question[Any]]:
        if self.merged or not self.topics:
            return []
        questions: list[Question[Any]] = [ask.RoleOf(login) for login in self.logins]
        awaited = self.awaited
        if self.green or (awaited and not (awaited.failing or self.pending or self.missing)):
            questions.append(ask.Alerts(self.base))
            questions += [ask.Analyses()] * self.analyses
            questions += [ask.ClassicChecks(self.base)] * self.classic
        return questions

    def unconfirmed(self, snapshot: Snapshot) -> list[Signal]:
        """The claims that the snapshot does not bear out, while there is patience for them."""
        if self.lagging >= MAX_LAGGING or not self.claims:
            return []
        states = _states(snapshot)
        watched = {commit.sha for commit in _commits(snapshot)}
        shown = {*snapshot.said, snapshot.queue_entry.group_sha if snapshot.queue_entry else ""}
        newest = {claim.id if claim.id else claim.name: claim for claim in self.claims}

        def is_shown(claim: Signal) -> bool:
            if claim.kind == "check":
                state = states.get(claim.id)
                finished = state not in (None, State.PENDING)
                return claim.sha not in watched or state == claim.state or finished
            if claim.id:
                return claim.id in shown or not snapshot.is_open
            if claim.name == "closed":
                return not snapshot.is_open or snapshot.latest("closed") is not None
            return snapshot.head.sha == claim.sha or snapshot.head.sha != self.head

        return [claim for claim in newest.values() if not is_shown(claim)]

    def trails(self, snapshot: Snapshot) -> bool:
        """Whether the snapshot may lack something that would hold the merge."""
        return any(claim.state != State.PASSED for claim in self.unconfirmed(snapshot))

    def following(
        self, snapshot: Snapshot, decision: Decision | None, unsettled: bool, now: float
    ) -> tuple["Watch", float | None]:
        """The watch after a pass, and the seconds until its timer."""
        claims = self.unconfirmed(snapshot)
        watch = Watch(claims=claims, lagging=self.lagging + 1 if claims else 0)
        watch.head, watch.merged = snapshot.head.sha, snapshot.merged is not None
        results = decision.results if decision and decision.handoff.is_open else ()
        if decision and results:
            watch._note(snapshot, decision)
            watch.green_at = self.green_at
        if unsettled or claims or any(result.poll for result in results):
            watch.polls = self.polls + 1
            poll = now + min(_MAX_POLL, 0.5 * 2 ** min(self.polls, 10))
            watch.due = min(poll, watch.due or poll)
        deadline = watch.awaited.deadline if watch.awaited and not watch.pending else None
        times = [time for time in (watch.due, deadline and deadline.timestamp()) if time]
        return watch, max(0.05, min(times) - now) if times else None

    def _note(self, snapshot: Snapshot, decision: Decision) -> None:
        results = decision.results
        self.topics = {topics.POLICY, *(topic for result in results for topic in result.topics)}
        self.commits = {commit.sha for commit in _commits(snapshot)}
        if not snapshot.merged:
            self.topics.update(map(topics.commit, self.commits))
        self.states = _states(snapshot)
        self.awaited = next((result.awaited for result in results if result.awaited), None)
        if self.awaited:
            self.pending, self.missing = set(self.awaited.pending), set(self.awaited.missing)
        self.due = decision.revisit.timestamp() if decision.revisit else None
        self.logins = [login for login in (decision.handoff.actor,) if login and "[" not in login]
        self.base = snapshot.base.name
        self.green = any(r.gate is Gate.CI_GREEN and not r.awaited for r in results)
        self.analyses = ask.Analyses() in snapshot.answers
        protection = snapshot.base.protection
        self.classic = protection.has_classic_checks and protection.needs_own_check


def _is_claim(signal: Signal) -> bool:
    if signal.kind == "command":
        return signal.state == "created"
    return signal.kind == "check" or bool(signal.id) or signal.name in ("synchronize", "closed")


def _could_be(expected: str, name: str) -> bool:
    """A job's event does not name its workflow, which an expected check may."""
    return matches((expected, expected.partition(" / ")[2]), name)


def _commits(snapshot: Snapshot) -> list[Commit]:
    """The commits whose checks count now."""
    if snapshot.merged:
        followed = (a for q, a in snapshot.answers.items() if isinstance(q, ask.CommitAt))
        return list(filter(None, (snapshot.merged.commit, *followed)))
    return list(filter(None, (snapshot.head, snapshot.test_merge)))


def _states(snapshot: Snapshot) -> dict[str, str]:
    return {check.id: check.state for commit in _commits(snapshot) for check in commit.checks}
