"""Proves an environment by running the smoke test in it."""
