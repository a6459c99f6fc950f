"""The install plan: what goes into a prefix, and in which order."""
