"""Real git objects, kept in memory and written to disk when git itself needs them."""
