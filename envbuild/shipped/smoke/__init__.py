"""Runs the probes and judges their output. Every image carries this package as `envbuild-smoke`."""
