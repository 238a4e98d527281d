"""One story of the state machine: a repository, moves in it, and a reckoning at the end."""

from contextlib import asynccontextmanager
from functools import partial
from itertools import chain

from tests.harness.steps import hurried
from tests.reliability.deeds import Deeds
from tests.reliability.dossier import Dossier
from tests.reliability.referee import Referee
from tests.reliability.support import fresh_world
from tests.reliability.troubles import Troubles

PROTECTIONS = {
    "none": None,
    "checks": {"checks": ["build"]},
    "reviews": {"checks": ["build"], "approvals": 1},
    "strict": {"checks": ["build"], "strict": True},
    "ruleset": {"checks": ["build", "verified-delivery"], "strict": True, "approvals": 1},
}
# Where a racing deed lands.
MOMENTS = {
    "at the merge call": ("before", "mergePullRequest"),
    "after the read": ("after", "Snapshot"),
    "at the update call": ("before", "updatePullRequestBranch"),
}
MOST_PULLS = 4
BASES = ("main", "release")
_ROUNDS = 16


def _quick(world, sha, _job):
    """Every head passes at once, but that with which a pull request opens."""
    return "success" if any(pr.head == sha and pr.timeline for pr in world.pulls) else None


def _failing_on_base(world, sha, _job):
    return "failure" if sha in map(world.tip, BASES) else None


# A run with no verdict lasts until a move ends it.
CI = {"slow": lambda *_: None, "quick": _quick, "failing on the base": _failing_on_base}


class Story:
    def __init__(self, world):
        self.world = world
        self.referee = Referee(world)
        self.troubles = Troubles(world, self.referee)
        self._pulls = []
        self._races = []

    @classmethod
    @asynccontextmanager
    async def begin(cls, protection, ci):
        async with fresh_world() as world:
            if rules := PROTECTIONS[protection]:
                (world.ruleset if protection == "ruleset" else world.protect)("*", **rules)
            await world.set_policy("ci: {quiet_period: 0s}")
            await world.create_branch("release")
            world.auto_ci(["build"], verdict=partial(CI[ci], world), branches=BASES)
            await world.start()
            yield cls(world)

    async def play(self, move, *arguments):
        """The bot hears of a move only when the oracle knows of it too."""
        await self._rest()
        self.referee.begin_move()
        await getattr(self, move)(*arguments)
        await self.troubles.after_move()
        self.referee.check()

    async def _rest(self):
        while any([(await b.server.queue.backlog()).running for b in self.world.bots if b.server]):
            await self.world.settle()

    def _pull(self, index):
        """Most choices fall on an open pull request, where more can go wrong."""
        pulls = (self._open_pulls() if index < MOST_PULLS else []) or self._pulls
        return pulls[index % len(pulls)]

    def _open_pulls(self):
        return [each for each in self._pulls if each.pr.state == "open"]

    async def _at_once(self, action):
        """Nothing else runs until `action` is over, as hurried steps never wait."""
        self.world.tick()
        with hurried():
            result = await action
        self.world.tick()
        return result

    async def open(self, fork, words):
        if len(self._open_pulls()) < MOST_PULLS:
            pr = await self._at_once(self.world.open_pr("outsider" if fork else "ana", fork=fork))
            pr.model.maintainer_can_modify = True
            self.referee.dossiers[pr.number] = dossier = Dossier(pr)
            self._pulls.append(Deeds(dossier))
            await self.command(-1, words, "maintainer")

    async def command(self, index, words, by):
        await self._at_once(self._pull(index).command(words, by))

    async def act(self, index, deed):
        await self._at_once(self._pull(index).do(deed))

    async def race(self, index, deed, moment, cause):
        """Do `cause`, and have `deed` get in the way of what the bot then does."""
        pull, (side, match) = self._pull(index), MOMENTS[moment]

        def is_chosen(call):
            return call.matches(match) and self.referee.subject(call) is pull.dossier

        async def interfere():
            self.referee.is_calm = False
            for each in self._pulls:
                each.dossier.setbacks["merge"] += 1
            await pull.do(deed)

        self._races.append(getattr(self.world, side)(is_chosen, interfere))
        await self._at_once(pull.do(cause))

    async def rush(self):
        """Everything turns green at once."""
        for pull in self._open_pulls():
            await self._remedy(pull, "mend")
        await self._pass_running_workflows()

    async def trouble(self, name, size):
        await self.troubles.do(name, size)

    async def demote(self):
        """No event tells of it."""
        self.referee.is_calm, self.troubles.needs_sweep = False, True
        self.world.set_role("mei", "read")

    async def wait(self, duration):
        await (self.world.sweep() if duration == "a sweep" else self.world.advance(duration))

    async def reckon(self):
        """Faults end. What is eligible merges; then what mended gates or a new command make so."""
        for hook in self._races:
            hook.remove()
        await self.troubles.end()
        await self._settle_debts()
        for remedy in ("mend", "start_afresh"):
            for pull in self._open_pulls():
                await self.play("_remedy", pull, remedy)
            await self._settle_debts()

    async def _remedy(self, pull, deed):
        await self._at_once(pull.do(deed))

    async def _settle_debts(self):
        for round in range(_ROUNDS):
            await self.play("_pass_running_workflows")
            if not self.referee.debts():
                return
            await self.play("wait", self._patience(round))
            if self.troubles.needs_sweep:
                await self.play("wait", "a sweep")
        raise AssertionError(f"{self.referee.debts()}: {[each.pr for each in self._pulls]}")

    def _patience(self, round):
        """Over the longest backoff, or over a turn if a pending status may hold the line."""
        statuses = (self.world.model.latest_statuses(p.pr.head) for p in self._open_pulls())
        if round % 4 == 3 and any(each.state == "pending" for each in chain(*statuses)):
            self.referee.is_calm = False
            return "121m"
        return "65s"

    async def _pass_running_workflows(self):
        for suite in list(self.world.model.workflow_runs.values()):
            if not suite.conclusion:
                await self._at_once(self.world.pass_ci(suite.sha))
