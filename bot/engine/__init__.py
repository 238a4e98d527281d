"""The pass (read, decide, act, record) and the handoff stores."""
