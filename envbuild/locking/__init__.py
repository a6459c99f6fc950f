"""Turns a plan into exact files with hashes. rattler and uv do the solving."""
