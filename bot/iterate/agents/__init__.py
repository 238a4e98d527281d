"""Coding agents: how each is started, what it may see, and how its output is read."""
