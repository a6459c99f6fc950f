"""Detects this machine, or describes another from flags or a file."""
