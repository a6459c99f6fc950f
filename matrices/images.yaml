# The official images that envbuild builds on, each with its glibc. The first is the default; the others are for
# releases that do not import on it.
"debian:12-slim": 2.36
"debian:11-slim": 2.31
