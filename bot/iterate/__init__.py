"""The timeboxed orchestrator. `session.iterate` runs it; `workspace.scaffold` prepares a run."""
