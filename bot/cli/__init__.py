"""The `deliver` command."""
