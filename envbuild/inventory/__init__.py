"""What an environment holds, read from its files. This is what the judge rules on."""
