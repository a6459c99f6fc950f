# Unless asked for another, envbuild takes the newest Python that the build has, up to this one.
# The newest Pythons are passed over because the packages that people add often have no wheels for them.
preferred: 3.12

# conda-forge packages whose wheel has another name. Any other is taken to have the same name.
wheel_names:
  matplotlib-base: matplotlib
  msgpack-python: msgpack
  py-opencv: opencv-python
  pytorch: torch
  pytorch_scatter: torch-scatter
  pytorch_sparse: torch-sparse
  python-tzdata: tzdata
  tiny-cuda-nn: tinycudann
