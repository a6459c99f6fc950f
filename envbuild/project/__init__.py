"""envbuild.yaml and envbuild.lock."""
