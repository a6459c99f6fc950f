"""Programs that fill and finish a prefix. Each file stands alone, because builds copy it and run it."""
