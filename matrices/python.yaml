# Unless asked for another, envbuild takes the newest Python that the build has, up to this one.
# The newest Pythons are passed over because the packages that people add often have no wheels for them.
preferred: 3.12

# The day on which each came out, by include/release-cycle.json of python/devguide@0c56002c. For 3.13 and 3.14 that has
# the planned day.
released:
  {3.6: 2016-12-23, 3.7: 2018-06-27, 3.8: 2019-10-14, 3.9: 2020-10-05, "3.10": 2021-10-04, 3.11: 2022-10-24,
   3.12: 2023-10-02, 3.13: 2024-10-01, 3.14: 2025-10-01}
# Under `exclude_newer`, a Python is the default only once it has been out for this many days.
settling_days: 365
# pip, setuptools and the other build tools are taken to run on a Python from this many days after it came out.
tools_days: 30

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
