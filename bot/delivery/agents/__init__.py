"""Agents on a pull request: when a workflow run starts, and what becomes of its commits."""
