"""The user's mirrors, proxies and CA bundle."""
