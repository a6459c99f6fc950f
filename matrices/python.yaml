# Unless asked for another, envbuild takes the newest Python that the build has, up to this one.
# The newest Pythons are passed over because the packages that people add often have no wheels for them.
preferred: 3.12

# conda-forge packages whose wheel has another name. Any other is taken to have the same name.
wheel_names:
  matplotlib-base: matplotlib
  msgpack-python: msgpack
  py-opencv: opencv-python
  pytorch: torch
  python-tzdata: tzdata

# Private symbols that old wheels use, with the first glibc not known to have them. paddlepaddle-gpu 2.0.1 starts
# on glibc 2.31 and fails on 2.36.
removed_symbols:
  _dl_sym: 2.32
