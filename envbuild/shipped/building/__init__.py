"""Builds wheels from source with a locked toolchain. It runs in the environment's own Python, 3.6 or later.

envbuild copies this folder beside a `builds.json`, as `envbuild_building`, on this machine and in a Dockerfile alike.
"""
