"""`deliver cancel`, and the end of a directive that a new one replaces."""

from pathlib import Path

from bot.cli.shipping import handing_off, watchers
from bot.cli.shipping.access import connect
from bot.cli.shipping.checkout import Checkout
from bot.cli.shipping.evidence import LocalEvidence
from bot.cli.shipping.finding import Found, find, remote_of
from bot.cli.shipping.screen import Screen
from bot.delivery.adoption import number_of
from bot.engine.passes import Pass
from bot.report.terminal import Ending


async def cancel(screen: Screen, *, number: int | None) -> Ending:
    checkout = Checkout(Path.cwd())
    with watchers.only_driver(checkout):
        found = await find(checkout, number)
        if not found.trusted:
            reason = "The handoff in the description is another tool's, and is unsigned."
            raise Ending("refused", reason, "Edit it out of the description.")
        watchers.refuse_if_watched(found.handoff)
        await retire(checkout, found, "Cancelled on the command line.")
    return Ending("cancelled", "The handoff is closed. The branch and its pull request stay.")


async def retire(checkout: Checkout, found: Found, reason: str) -> None:
    """Close the record, after taking back whatever could still lead to a merge without us."""
    handoff, store = found.handoff, found.store(checkout)
    local, number = handoff.local, number_of(handoff)
    may_merge = local and (local.hand_off or local.sent) and not handoff.merge
    handoff.close("cancelled", reason)
    handoff.watchers = watchers.inherited(handoff)
    if number is None or not (may_merge or found.shelf is None):
        await store.keep()
        return
    place = remote_of(checkout, handoff)
    async with connect(place) as github:
        evidence = LocalEvidence(github, place.name, number, checkout)
        snapshot = await evidence.read()
        store.attach(evidence, snapshot)
        if local and local.hand_off:
            await handing_off.withdraw(evidence, snapshot, handoff)
        # A pass over a closed record leaves the merge queue, and writes the record.
        await Pass(evidence, store).run()
