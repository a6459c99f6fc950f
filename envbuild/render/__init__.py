"""A locked environment in, text out."""
