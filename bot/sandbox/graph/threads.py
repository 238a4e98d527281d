"""The comments of a review thread."""

from bot.sandbox.graph.registry import Context, resolves
from bot.sandbox.model import Thread
from bot.sandbox.model.hub import Json
from bot.sandbox.ops import threads


@resolves("PullRequestReviewThread.comments")
def comments(thread: Thread, _: Context) -> list[Json]:
    return [
        {"id": each.node_id, "body": each.body, "author": each.author, "state": "submitted"}
        for each in threads.comments_in(thread)
    ]


@resolves("PullRequestReviewThread.line")
def line(_thread: Thread, _: Context) -> int:
    """Every thread of the sandbox is on its file's first line."""
    return 1
