"""What the bot has left on a pull request, read with none of the bot's own code."""

import re
from collections import Counter

from tests.harness.pull_state import STATUS_MARK

LABEL = "deliver:active"


def marked(text, kind):
    """The ids in a comment's hidden marks of one kind."""
    return " ".join(re.findall(rf"<!-- deliver:{kind} (.*?) -->", text)).split()


def doubles(pr, heads=()):
    """Whatever was said or started twice."""
    statuses = [each for each in pr.bot_comments if each.body.startswith(STATUS_MARK)]
    found = [f"{len(statuses)} status comments"] * (len(statuses) > 1)
    said = Counter()
    for text in pr.replies:
        endings = marked(text, "closed")
        said.update(f"the end of {id}" for id in endings)
        said.update(f"the answer to {id}" for id in marked(text, "answered") if not endings)
    found += [f"{what} was posted {times} times" for what, times in said.items() if times > 1]
    for sha in {pr.head, *heads}:
        if sum(not run.conclusion for run in pr.checks_on(sha)) > 1:
            found.append(f"several check runs are open on {sha}")
    return found


def is_finished(pr):
    return bool(pr.handoff) and pr.handoff["status"] == "closed" and LABEL not in pr.labels


def reverts_of(pr):
    branch = f"revert-{pr.number}-"
    return [each for each in pr.repo.pulls if each.branch.startswith(branch)]
