"""Code that runs inside an environment, under the same rules as the smoke test's probes."""
