"""What people do to a pull request."""

from bot.sandbox.ops import branches, checks, issues, merging, pulls, queue, reviews, scanning
from tests.harness.pull_state import PullState
from tests.harness.steps import step


class Pull(PullState):
    """Where `by` is None, the author acts."""

    @step
    def comment(self, body, *, by="maintainer"):
        return issues.comment(self.model, by, body)

    async def authorize(self, words="merge", *, by="maintainer"):
        return await self.comment(f"/deliver {words}", by=by)

    @step
    def edit_comment(self, comment, body, *, by=None):
        issues.edit_comment(comment, by or comment.author, body)

    @step
    def delete_comment(self, comment, *, by=None):
        issues.delete_comment(comment, by or comment.author)

    @step
    def review(self, body="", *, by="raj", state="commented", sha=None):
        """`sha` is the head that the reviewer had open, if it is not the current one."""
        return reviews.submit(self.model, by, state, body, sha)

    async def approve(self, body="", **options):
        return await self.review(body, state="approved", **options)

    async def request_changes(self, body="Please change this.", **options):
        return await self.review(body, state="changes_requested", **options)

    @step
    def edit_review(self, review, body, *, by=None):
        reviews.edit(review, by or review.author, body)

    @step
    def dismiss(self, review, *, by="maintainer"):
        reviews.dismiss(review, by)

    @step
    def start_thread(self, body="Why?", *, by="raj", path="README.md"):
        return reviews.start_thread(self.model, by, body, path)

    @step
    def resolve(self, thread, *, by="raj", resolved=True):
        reviews.resolve(thread, by, resolved)

    @step
    def push(self, message="Change more", files=None, *, by=None, force=False):
        """Add a commit, or with `force` replace them all. Returns the new head."""
        pull, changes = self.model, files or self.repo.new_file()
        parent = pull.fork_point() if force else None
        by = by or pull.author
        return branches.commit(pull.head_repo, pull.branch, by, message, changes, parent=parent)

    @step
    def reset_to(self, sha, *, by=None):
        """Force the branch to a commit that already exists, such as an earlier head."""
        branches.push(self.model.head_repo, self.branch, sha, by or self.author)

    @step
    def update_branch(self, *, by=None, rebase=False):
        """GitHub's button. It makes standing approvals name the new head."""
        pulls.update_branch(self.model, by or self.author, rebase=rebase)
        return self.head

    @step
    def edit(self, body=None, *, title=None, by=None):
        issues.edit(self.model, by or self.author, title=title, body=body)

    @step
    def retarget(self, base, *, by=None):
        """The branch is created from the present base if need be."""
        if base not in self.repo.branches:
            branches.push(self.model.repo, base, self.base_tip, "admin")
        pulls.retarget(self.model, by or self.author, base)

    @step
    def label(self, name, *, by="maintainer"):
        issues.set_label(self.model, by, name)

    @step
    def unlabel(self, name, *, by="maintainer"):
        issues.set_label(self.model, by, name, present=False)

    @step
    def set_draft(self, draft=True, *, by=None):
        pulls.set_draft(self.model, by or self.author, draft)

    async def mark_ready(self, **options):
        await self.set_draft(False, **options)

    @step
    def close(self, *, by=None):
        issues.close(self.model, by or self.author)

    @step
    def reopen(self, *, by=None):
        pulls.reopen(self.model, by or self.author)

    @step
    def merge(self, method="merge", *, by="admin"):
        """A person presses the button, overriding protection. Returns the merge commit."""
        order = merging.Order(self.world.hub.user(by), method)
        return merging.merge(self.model, order, bypass=True)

    @step
    def revert(self, *, by="maintainer"):
        return Pull(self.repo, pulls.revert(self.model, by))

    @step
    def dequeue(self, *, by="maintainer"):
        queue.dequeue(self.model, by)

    @step
    def press_check(self, button=None, *, by="maintainer"):
        """Press "Re-run" on the bot's check, or one of its buttons."""
        checks.press(self.check, by, button)

    @step
    def scan(self):
        """Code scanning analyses the head, and adds no alert."""
        return self._analyse()

    @step
    def raise_alert(self, **details):
        """Code scanning finds something: `rule`, `severity`, `path`."""
        return scanning.raise_alert(self.model.repo, self._analyse(), **details)

    @step
    def dismiss_alert(self, alert, *, by="maintainer"):
        scanning.dismiss(alert, by)

    @step
    def fix_alert(self, alert):
        self._analyse()
        scanning.fix(alert)

    def mergeability_unknown(self, unknown=True):
        """GitHub is still computing `mergeable`. No webhook says when that changes."""
        self.model.mergeability_known = not unknown

    def _analyse(self):
        return scanning.analyse(self.model.repo, f"refs/pull/{self.number}/head", self.head)
