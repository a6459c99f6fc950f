"""A container image, read from its files and its settings. Nothing in it is run."""
