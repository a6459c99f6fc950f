"""The command line: flags in, text and JSON out."""
