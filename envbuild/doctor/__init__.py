"""Explains a broken or slow setup: an environment, a log or a data disk."""
