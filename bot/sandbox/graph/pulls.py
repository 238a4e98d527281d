"""Pull requests, their reviews and their timeline."""

from collections.abc import Sequence

from bot.sandbox import protection
from bot.sandbox.graph.paging import Lazy
from bot.sandbox.graph.registry import Context, attributes, resolves
from bot.sandbox.graph.views import CommitView, RefView, commit_view, ref_view
from bot.sandbox.model import Issue, Node, PullRequest, QueueEntry, Review
from bot.sandbox.model.hub import Json
from bot.sandbox.model.pulls import Text

_LISTED_COMMITS = 250

attributes("Issue", repository="repo")
attributes(
    "PullRequest",
    repository="repo",
    baseRefName="base",
    baseRefOid="base_sha",
    headRefName="branch",
    headRefOid="head_sha",
    headRepository="head_repo",
    mergeQueueEntry="queue_entry",
    reviewThreads="threads",
)
attributes("PullRequestReview", submittedAt="created_at")
attributes("MergeQueueEntry", enqueuedAt="created_at", pullRequest="pull")


@resolves("PullRequest.state")
def state_of(issue: Issue, _: Context | None = None) -> str:
    return "merged" if isinstance(issue, PullRequest) and issue.merged else issue.state


@resolves("Comment.viewerDidAuthor")
def viewer_did_author(text: Text, context: Context) -> bool:
    return text.author is context.viewer.user


@resolves("PullRequest.baseRef", needs="contents")
def base_ref(pull: PullRequest, _: Context) -> RefView | None:
    return ref_view(pull.repo, pull.base)


@resolves("PullRequest.headRef", needs="contents")
def head_ref(pull: PullRequest, _: Context) -> RefView | None:
    return ref_view(pull.head_repo, pull.branch)


@resolves("PullRequest.commits")
def commits(pull: PullRequest, _: Context) -> Lazy:
    return Lazy(pull.commits[-_LISTED_COMMITS:], lambda sha: {"commit": CommitView(pull.repo, sha)})


@resolves("PullRequest.mergeable")
def mergeable(pull: PullRequest, _: Context) -> str:
    return {True: "mergeable", False: "conflicting", None: "unknown"}[protection.mergeable(pull)]


@resolves("PullRequest.mergeStateStatus")
def merge_state(pull: PullRequest, _: Context) -> str:
    return protection.merge_state(pull)


@resolves("PullRequest.potentialMergeCommit")
def potential_merge_commit(pull: PullRequest, _: Context) -> CommitView | None:
    sha = protection.trial_merge(pull) if protection.mergeable(pull) else None
    return commit_view(pull.repo, sha)


@resolves("PullRequest.mergeCommit")
def merge_commit(pull: PullRequest, _: Context) -> CommitView | None:
    return commit_view(pull.repo, pull.merge_sha)


@resolves("PullRequest.isMergeQueueEnabled")
def queue_enabled(pull: PullRequest, _: Context) -> bool:
    return protection.queue_method(pull) is not None


@resolves("MergeQueueEntry.position")
def queue_position(entry: QueueEntry, _: Context) -> int:
    line = [each for each in entry.pull.repo.queue if each.pull.base == entry.pull.base]
    return line.index(entry) + 1 if entry in line else 0


@resolves("MergeQueueEntry.headCommit")
def queue_head(entry: QueueEntry, _: Context) -> CommitView | None:
    return commit_view(entry.pull.repo, entry.group_sha)


@resolves("PullRequest.stack")
def stack(pull: PullRequest, _: Context) -> Json | None:
    return {"baseRefName": pull.stack[0].base, "size": len(pull.stack)} if pull.stack else None


@resolves("PullRequest.stackEntry")
def stack_entry(pull: PullRequest, context: Context) -> Json | None:
    if not pull.stack:
        return None
    position = pull.stack.index(pull) + 1
    return {"position": position, "pullRequest": pull, "stack": stack(pull, context)}


@resolves("PullRequest.reviewDecision")
def review_decision(pull: PullRequest, _: Context) -> str | None:
    return protection.review_decision(pull)


@resolves("PullRequest.latestOpinionatedReviews")
def opinions(pull: PullRequest, _: Context, writers_only: bool = False) -> list[Review]:
    return protection.opinions(pull, writers_only)


@resolves("PullRequest.reviewRequests")
def review_requests(pull: PullRequest, _: Context) -> list[Json]:
    """Code owners are asked for a review, and any review of theirs answers the request."""
    answered = {review.author.login for review in pull.reviews}
    asked = [] if pull.is_draft else protection.awaited_owners(pull)
    return [{"asCodeOwner": True} for login in asked if login not in answered]


@resolves("PullRequestReview.commit")
def review_commit(review: Review, _: Context) -> CommitView | None:
    return commit_view(review.repo, review.sha)


@resolves("PullRequest.timelineItems")
def timeline(pull: PullRequest, _: Context, item_types: Sequence[str] = ()) -> list[Node]:
    wanted = {name.replace("_", "") for name in item_types}
    return [item for item in pull.timeline if not wanted or item.typename.upper() in wanted]
