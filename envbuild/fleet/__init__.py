"""The images that serve a fleet of machines, and the reports on them."""
