"""The smoke test: probes run inside the environment, and their numbers are judged outside it."""
