"""What runs a Jupyter kernel inside a container."""
