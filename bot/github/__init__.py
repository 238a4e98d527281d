"""The only code that knows GitHub's wire formats."""
