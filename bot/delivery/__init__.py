"""The rules of a delivery. Nothing here does I/O."""
