"""Docker and conda, behind one protocol."""

BACKENDS = ("docker", "conda")
