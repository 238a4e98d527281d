"""verified-delivery: a merge bot that verifies before and after it merges."""
