"""Measures published builds. Nothing that chooses a build imports this package."""
