"""Fuzzing of the three parsers that read what other people write."""
