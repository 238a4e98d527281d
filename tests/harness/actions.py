"""GitHub Actions, as far as the agent workflow goes."""

import base64
import json
import os
import sys
from pathlib import Path

from bot.assets import asset
from bot.delivery.agents.record import WORKFLOW, WORKFLOW_PATH
from bot.sandbox.ops import dispatches
from bot.sandbox.runner.job import Job, Machine
from tests.harness.steps import step

SOURCE = "git+https://git.example/tools/verified-delivery@v1"


def change(path, content="mended\n", mode="100644"):
    """One entry of a result. With no content the file is removed."""
    data = content.encode() if isinstance(content, str) else content
    return {"path": path, "mode": mode, "content": data and base64.b64encode(data).decode()}


def commit(*changes, subject="Mend it", **fields):
    return {"subject": subject, "changes": changes, **fields}


class Actions:
    """`work` runs the workflow's own steps. `hand_back` and `end` only play a run's ending.

    On the runner, `pipx` and `npm` install nothing and note their arguments in `installed`.
    """

    def __init__(self, world, folder):
        self.world, self.folder, self.log = world, folder, ""
        tools = folder / "bin"
        tools.mkdir()
        for name in ("pipx", "npm"):
            (tools / name).write_text(f'#!/bin/sh\necho {name} "$@" >> {folder}/installed\n')
            (tools / name).chmod(0o755)
        path = os.pathsep.join(map(str, [tools, Path(sys.executable).parent, os.defpath]))
        # Until a story brings its own agent, this one keeps any real one from being chosen.
        self.machine = Machine(path, {"DELIVER_SOURCE": SOURCE, "DELIVER_AGENT": "false"})
        self.variables, self.secrets = self.machine.variables, self.machine.secrets

    @property
    def runs(self):
        return dispatches.runs_of(self.world.repo.model)

    @property
    def alive(self):
        return [run for run in self.runs if not run.conclusion]

    @property
    def task(self):
        return json.loads(self.runs[-1].inputs["task"])

    @property
    def installed(self):
        return (self.folder / "installed").read_text().splitlines()

    async def add_workflow(self, text=None):
        text = text or (asset("config") / WORKFLOW).read_text()
        await self.world.commit({WORKFLOW_PATH: text}, message="Add the agent workflow")

    def agent(self, script):
        """A shell script plays the agent. `$NOTES` is a folder that outlives the run."""
        file = self.folder / "agent.sh"
        file.write_text(f"set -e\nNOTES={self.folder}\n{script}\n")
        self.variables["DELIVER_AGENT"] = f"sh {file}"

    async def steps(self):
        """Run the live run's steps, and return the conclusion that it will have."""
        (run,) = self.alive
        job = Job(run, self.machine, self.world.sandbox.tokens, self.folder / str(run.run_id))
        conclusion = await job.steps()
        self.log = job.log
        print(job.log)
        return conclusion

    async def work(self):
        await self.end(await self.steps())

    @step
    def end(self, conclusion="success"):
        (run,) = self.alive
        dispatches.finish(run, conclusion)

    async def hand_back(self, *commits, **fields):
        (run,) = self.alive
        named = {name: run.inputs[name] for name in ("nonce", "head")}
        result = json.dumps({**named, "commits": commits, **fields}).encode()
        await self.upload({"result.json": result})

    async def mend(self, **fields):
        """Hand back one commit that adds a new file."""
        await self.hand_back(commit(change(f"mended-{len(self.runs)}.txt")), **fields)

    async def upload(self, archive):
        """End the run with these files, or this very archive, as its result."""
        dispatches.upload(self.alive[0], "deliver-result", archive)
        await self.end()
