# docs/reference/matrices.md describes the format. The releases on PyPI are Triton code, and version 2 is in git.
framework: torch
releases: ">=1"
facts:
  - {releases: ">=2", floor: 8.0, git: "git+https://github.com/thu-ml/SageAttention.git", evidence: vendor,
     cite: setup.py of January 2026}
build:
  variables: {EXT_PARALLEL: 1}
  requires: [packaging]
  evidence: vendor
  cite: setup.py of January 2026, which otherwise builds several of its libraries at once, each with MAX_JOBS compilers
