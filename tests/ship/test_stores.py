import json

from tests.harness.pull_state import handoff_in
from tests.ship.clone import KEY

IN_DESCRIPTION = ("--merge", "--store", "description")


async def test_a_signed_description_resumes_in_another_clone(reviewed, clone, clones):
    ran = await clone.ship(*IN_DESCRIPTION, HANDOFF_KEYS=KEY)

    assert "Whoever can read the pull request" in ran.err
    assert (ran.code, ran.json["store"]) == (3, "pr-description")
    assert clone.pr.body.startswith("It is round.\n\n<details>")
    assert not clone.file.exists()

    await clone.pr.approve()
    elsewhere = clones(login="mei", branch=None)
    unasked = await elsewhere.resume("1", HANDOFF_KEYS=KEY)

    assert (unasked.code, clone.pr.merged) == (2, False)

    assert (await clones(branch=None).resume(HANDOFF_KEYS=KEY)).code == 0
    assert handoff_in(clone.pr.body)["outcome"] == "verified"
    assert "handoff" not in clone.world.git_commit().message


async def test_an_edited_block_is_corrupt_and_a_pasted_one_revives_nothing(reviewed, clone):
    clone.env["HANDOFF_KEYS"] = KEY
    await clone.ship(*IN_DESCRIPTION)
    pr, signed = clone.pr, clone.pr.body
    await pr.approve()

    await pr.edit(signed.replace('"base": "main"', '"base": "other"'), by="mei")
    edited = await clone.resume()
    await pr.edit(signed, by="mei")
    await clone.deliver("cancel")
    await pr.edit(signed, by="mei")
    pasted = await clone.resume()

    assert (edited.code, edited.json["state"]) == (5, "corrupt")
    assert (pasted.json["state"], pr.merged) == ("nothing-to-resume", False)

    await clone.ship(*IN_DESCRIPTION)

    assert pr.merged


async def test_a_block_that_would_reach_a_commit_stays_in_the_file(reviewed, world, clone):
    world.configure(squash_merge_commit_message="PR_BODY")

    ran = await clone.ship(*IN_DESCRIPTION, HANDOFF_KEYS=KEY)

    assert ran.json["store"] == clone.handoff["store"] == ".verified-delivery/handoff.json"
    assert clone.pr.body == "It is round."


async def test_an_unsigned_block_is_no_authority_to_merge_or_run_anything(clone):
    record = clone.record(pull_request="#1", local={"verify": "touch ran"})
    body = f"Notes\r\n\r\n```json\r\n{json.dumps(record)}\r\n```"
    pr = await clone.open_pr(body)

    ran = await clone.resume()

    assert (ran.code, ran.gate("ci-green")["verdict"]) == (1, "pass")
    assert "unsigned" in ran.json["reason"]
    assert (pr.merged, pr.body) == (False, body)
    assert not (clone.path / "ran").exists()

    await clone.ship("--merge")

    assert pr.merged


async def test_the_hosts_folder_outlives_the_clone(reviewed, clone, clones, tmp_path):
    folder = tmp_path / "handoffs"
    ran = await clone.ship("--merge", "--store", "host", DELIVER_HANDOFF_DIR=str(folder))
    (stored,) = folder.iterdir()
    (folder / "another-repository.json").write_text("{")
    await clone.pr.approve()

    assert ran.json["store"] == str(stored)
    assert not clone.file.exists()
    assert (await clones(branch=None).resume(DELIVER_HANDOFF_DIR=str(folder))).code == 0
    assert clone.pr.merged


async def test_a_new_directive_ends_the_old_one_wherever_that_is(reviewed, clone, tmp_path):
    clone.env["DELIVER_HANDOFF_DIR"] = str(tmp_path / "handoffs")
    await clone.ship("--merge", "--store", "host")
    await clone.pr.approve()

    ran = await clone.ship()

    assert "Replaces" in ran.err
    assert (await clone.resume()).json["state"] == "nothing-to-resume"
    assert not clone.pr.merged

    await clone.ship("--merge")

    assert clone.pr.merged


async def test_a_tracked_handoff_carries_no_authority(world, clone):
    pr = await clone.open_pr()
    record = clone.record(pull_request=1)
    clone.leave(record)
    clone.commit({".verified-delivery/handoff.json": json.dumps(record)})

    ran = await clone.resume()

    assert (ran.code, world.requests, pr.merged) == (5, [], False)
    assert "tracked" in ran.json["reason"]

    clone.git("reset", "--quiet", "HEAD~")
    await clone.resume()

    assert pr.merged
