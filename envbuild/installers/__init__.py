"""Fills a prefix on this machine, with py-rattler and uv."""
