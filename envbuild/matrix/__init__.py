"""The facts in matrices/*.yaml, as typed rows."""
