"""A stand-in for a GitHub Actions runner."""
