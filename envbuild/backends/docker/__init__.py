"""An image built and run by a Docker engine."""
