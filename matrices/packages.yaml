# Packages other than the frameworks. docs/matrices.md describes the format.
# What a toolkit asks of its framework stands among that framework's needs.

# A release's dependencies are preferred as they were this many days after it, when their first bugs were mended.
settling_days: 90
# Old root certificates and time zones help nobody, and NVIDIA's libraries are chosen for the card.
undated: [certifi, pytz, tzdata, nvidia-*, cuda-*]

# Their later releases are in git only.
last_on_pypi: {paddleseg: 2.8.0, paddledet: 2.6.0}

needs:
  - packages: [opencv-python, opencv-contrib-python]
    platforms: [linux-64, linux-aarch64]
    conda: [libgl, libglib]
    evidence: reported
    cite: opencv-python 4.5.5.64, imported on a minimal Debian 12
  - packages: [opencv-python, opencv-contrib-python]
    versions: <4.3
    platforms: [linux-64]
    conda: [xorg-libsm, xorg-libxext, xorg-libxrender]
    evidence: reported
    cite: the libraries that opencv-python 4.2.0.32 links to
  - packages: [opencv-python, opencv-contrib-python, opencv-python-headless, opencv-contrib-python-headless]
    versions: <4.10
    constraints: [numpy<2]
    evidence: inferred
    cite: these releases predate NumPy 2; opencv-python 4.5.5.64 fails at import with it
