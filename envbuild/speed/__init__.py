"""Compares the speed of two environments, and finds the release that changed it."""
