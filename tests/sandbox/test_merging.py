import pytest

from tests.sandbox.client import REPO

ACTIONS = 15368


async def state(api, pr):
    return (await api.pull(pr, "mergeStateStatus"))["mergeStateStatus"]


async def test_the_sha_guard_refuses_a_head_that_has_moved(scene, api):
    pr = await scene.open_pr()
    seen = pr.head
    await pr.push()

    assert (await api.merge(pr, sha=seen)).status == 409
    error = await api.mutate("mergePullRequest", pullRequestId=pr.node_id, expectedHeadOid=seen)
    assert error["type"] == "UNPROCESSABLE"
    assert not pr.merged

    assert (await api.merge(pr, sha=pr.head)).body["sha"] == scene.tip()
    assert (await api.merge(pr, sha=pr.head)).status == 405
    assert len(scene.merges) == 1


@pytest.mark.parametrize("kind", ["protect", "ruleset"])
async def test_a_required_check_must_come_from_its_app(scene, api, kind):
    getattr(scene, kind)(checks={"build": ACTIONS})
    pr = await scene.open_pr()
    await scene.report_check(pr.head, "build", app="impostor")
    await scene.pass_ci(pr.head, ["build"], event="workflow_dispatch")

    assert '"build" is expected' in (await api.merge(pr)).body["message"]
    assert await state(api, pr) == "BLOCKED"

    await scene.finish_ci(pr.head, {"build": "skipped", "other": "failure"})
    assert await state(api, pr) == "UNSTABLE"
    assert (await api.merge(pr)).status == 200


async def test_checks_on_the_test_merge_are_judged_instead(scene, api):
    scene.protect(checks=["build"])
    pr = await scene.open_pr()
    await scene.pass_ci(pr.head)
    trial = (await api.pull(pr, "potentialMergeCommit { oid }"))["potentialMergeCommit"]["oid"]
    await scene.set_status(trial, "build", "failure")

    assert '"build" is failing' in (await api.merge(pr)).body["message"]


async def test_updating_a_strict_branch_moves_its_approval(scene, api):
    scene.protect(checks=["build"], strict=True, approvals=1, dismiss_stale=True)
    scene.auto_ci()
    pr = await scene.open_pr()
    review, old = await pr.approve(), pr.head
    base = await scene.commit()
    assert await state(api, pr) == "BEHIND"

    await api.mutate("updatePullRequestBranch", pullRequestId=pr.node_id, expectedHeadOid=old)

    assert scene.git_commit(pr.head).parents == (old, base)
    assert (review.state, review.sha, review.given_on) == ("approved", pr.head, old)
    assert await state(api, pr) == "CLEAN"
    assert scene.ci_runs == 3

    await pr.push()
    assert review.state == "dismissed"
    assert (await api.pull(pr, "reviewDecision"))["reviewDecision"] == "REVIEW_REQUIRED"


@pytest.mark.parametrize("obstacle", ["fork", "workflow"])
async def test_the_app_cannot_always_update_a_branch(scene, api, obstacle):
    pr = await scene.open_pr(fork=obstacle == "fork")
    old = pr.head
    await scene.commit({".github/workflows/ci.yml": "on: push\n"} if obstacle != "fork" else None)

    error = await api.mutate("updatePullRequestBranch", pullRequestId=pr.node_id)

    assert (error["type"], pr.head) == ("FORBIDDEN", old)


async def test_a_code_owner_blocks_while_the_decision_is_null(scene, api):
    await scene.commit({".github/CODEOWNERS": "* @raj\n/docs/ @mei @admin # either\n"})
    scene.protect(code_owners=True)
    pr = await scene.open_pr(files={"docs/guide.md": "Hello\n"})
    await pr.approve(by="raj")

    assert (await api.pull(pr, "reviewDecision"))["reviewDecision"] is None
    assert await state(api, pr) == "BLOCKED"

    await pr.approve(by="mei")
    assert await state(api, pr) == "CLEAN"


async def test_only_a_writers_latest_verdict_counts(scene, api):
    scene.protect(approvals=1)
    pr = await scene.open_pr()
    decisions = []
    for act, by in ((pr.approve, "reader"), (pr.request_changes, "raj"), (pr.approve, "raj")):
        await act(by=by)
        await pr.review("A remark", by=by)
        decisions.append((await api.pull(pr, "reviewDecision"))["reviewDecision"])

    assert decisions == ["REVIEW_REQUIRED", "CHANGES_REQUESTED", "APPROVED"]


async def test_a_method_must_be_allowed_by_settings_and_by_rules(scene, api):
    scene.configure(methods=["merge", "squash"])
    scene.ruleset(linear=True)
    pr = await scene.open_pr()

    answers = [await api.merge(pr, merge_method=each) for each in ("merge", "rebase", "squash")]

    assert [answer.status for answer in answers] == [405, 405, 200]


@pytest.mark.parametrize(("given", "copied"), [({}, True), ({"commit_message": " "}, False)])
async def test_the_description_reaches_the_commit_unless_a_message_is_given(
    scene, api, given, copied
):
    scene.configure(squash_merge_commit_message="PR_BODY")
    issue = await scene.open_issue()
    pr = await scene.open_pr(body="Hidden state. Fixes #1")

    await api.merge(pr, merge_method="squash", **given)

    assert ("Hidden state" in scene.git_commit().message) == copied
    assert issue.state == "closed"


async def test_a_merge_can_be_refused_or_hold_too_much(scene, api):
    scene.configure(merge_refusals=["Base branch was modified."], stowaway={"extra": "boo\n"})
    pr = await scene.open_pr()

    assert (await api.merge(pr)).body["message"] == "Base branch was modified."
    assert (await api.merge(pr, merge_method="squash")).status == 200
    assert (scene.read("extra"), scene.read("extra", pr.head)) == ("boo\n", None)


async def test_the_record_of_a_merge_keeps_that_moment(scene, api):
    pr = await scene.open_pr()
    reviewed = pr.head
    await pr.approve()
    await scene.commit()
    await pr.update_branch()
    await scene.fail_ci(pr.head)
    comment = await pr.authorize()

    await api.merge(pr, sha=pr.head)
    await pr.delete_comment(comment)
    scene.set_role("maintainer", "read")

    record = pr.merge_record
    assert (record.by, record.guard, record.head) == ("verified-delivery[bot]", pr.head, pr.head)
    assert ("test", "github-actions", "failure") in record.checks
    assert [review.given_on for review in record.reviews] == [reviewed]
    assert [each.body for each in record.comments] == ["/deliver merge"]
    assert record.roles["maintainer"] == "maintain"


async def test_deleting_a_branch_closes_what_is_based_on_it(scene, api):
    lower = await scene.open_pr()
    upper = await scene.open_pr(base=lower.branch)
    await lower.merge()

    await api.mutate("deleteRef", refId=(await api.pull(lower, "headRef { id }"))["headRef"]["id"])

    assert (upper.state, upper.merged) == ("closed", False)
    assert await api.pull(lower, "headRef { id }") == {"headRef": None}


@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
async def test_a_revert_undoes_only_its_pull_request(scene, api, method):
    pr = await scene.open_pr(files={"one": "1\n"})
    await pr.push(files={"two": "2\n"})
    await pr.merge(method)
    await scene.commit({"later": "3\n"})

    for _ in range(2):
        await api.mutate("revertPullRequest", pullRequestId=pr.node_id)
    await scene.pulls[1].merge()

    assert [scene.read(name) for name in ("one", "two", "later")] == [None, None, "3\n"]
    assert len(scene.pulls) == 3


async def test_the_queue_drops_a_failure_and_rebuilds_what_follows(scene, api):
    scene.ruleset(checks=["build"], queue="squash")
    first, second = await scene.open_pr(files={"one": "1\n"}), await scene.open_pr()
    for pr in (first, second):
        await scene.pass_ci(pr.head)
        assert (await api.merge(pr)).status == 405
        await api.mutate("enqueuePullRequest", pullRequestId=pr.node_id, expectedHeadOid=pr.head)
    await scene.settle()
    await scene.pass_ci(second.queue_head)
    assert not second.merged

    await scene.fail_ci(first.queue_head, "build")
    group = second.queue_head
    await scene.pass_ci(group)

    assert (first.merged, first.timeline[-1].reason) == (False, "CI_FAILURE")
    assert (second.merge_commit, scene.tip(), scene.read("one")) == (group, group, None)


async def test_a_push_or_a_request_takes_an_entry_out_of_the_queue(scene, api):
    scene.ruleset(checks=["build"], queue="merge")
    pushed, recalled = await scene.open_pr(), await scene.open_pr()
    for pr in (pushed, recalled):
        await scene.pass_ci(pr.head)
        await api.mutate("enqueuePullRequest", pullRequestId=pr.node_id)
    assert len(scene.model.queue) == 2

    await pushed.push()
    await api.mutate("dequeuePullRequest", id=recalled.node_id)

    assert (scene.model.queue, scene.merges) == ([], [])


async def test_merging_in_a_stack_merges_everything_below(scene, api):
    bottom = await scene.open_pr()
    middle = await scene.open_pr(base=bottom.branch)
    top = await scene.open_pr(base=middle.branch)
    await scene.stack(bottom, middle, top)
    path = f"{REPO}/pulls/{middle.number}/merge-async"
    assert (await api.merge(bottom)).status == 405

    accepted = await api.send("PUT", path, {"sha": middle.head, "merge_method": "squash"})
    result = await api.get(f"{path}/{accepted.body['details']['uuid']}")

    assert (accepted.status, result["status"]) == (202, "merged")
    assert [pr.merged for pr in (bottom, middle, top)] == [True, True, False]
    assert (top.base, result["details"]["sha"]) == ("main", scene.tip())
    assert (await api.send("PUT", path)).status == 200


async def test_mergeability_can_be_unknown(scene, api):
    pr = await scene.open_pr()
    pr.mergeability_unknown()

    assert await api.pull(pr, "mergeable mergeStateStatus") == {
        "mergeable": "UNKNOWN",
        "mergeStateStatus": "UNKNOWN",
    }
