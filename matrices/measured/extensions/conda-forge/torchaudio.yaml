# Written by `envbuild matrix refresh`. Do not edit; docs/reference/matrices.md describes it.
format: 1
rows:
  - {version: 2.4.1, platform: linux-64, file: torchaudio-2.4.1-cpu_py311h2433dea_2.conda, sha256: cb50dfb0393dc9a465de31a1b26dfa02919c49c11882b98b877b574c6882f2c1, python: 3.10-3.11, glibc: 2.17, requires: "<2.5.0,>=2.4.1"}
  - {version: 2.5.1, platform: linux-64, file: torchaudio-2.5.1-cpu_py311h7e8cb7a_1.conda, sha256: 0dea74fa448f8aafd769ec7a4fa55d3aa60d574871ce80703f8af4d77b512af6, python: 3.10-3.11, glibc: 2.17, requires: "<2.6.0,>=2.5.1", cuda: 11.8, machine_code: [3.5, 5.0, 6.0, 6.1, 7.0, 7.5, 8.0, 8.6, 8.9], ptx: [8.9], ptx_isa: 7.8}
  - {version: 2.5.1, platform: linux-64, file: torchaudio-2.5.1-cpu_py311hc9a7e9d_0.conda, sha256: 3531a06608bed880b8cebf28c338a514c81dc2e460816efeb000c2511ae530ee, python: 3.9-3.11, glibc: 2.17, requires: "<2.6.0,>=2.5.1"}
  - {version: 2.6.0, platform: linux-64, file: torchaudio-2.6.0-cpu_py311h1666e02_1.conda, sha256: a3dd3227c3584cd9147c3b4649010c80f5fe2d8f04817193a5ca2aa49ad4f21e, python: [3.11], glibc: 2.17, requires: "<2.7.0,>=2.6.0"}
  - {version: 2.7.0, platform: linux-64, file: torchaudio-2.7.0-cpu_py312hac12bba_0.conda, sha256: 10c04b98c09659cc022df227914fc1d726a29abefbd728c31b8461ecfb5a5290, python: 3.11-3.12, glibc: 2.17, requires: "<2.7.0,>=2.6.0"}
  - {version: 2.7.1, platform: linux-64, file: torchaudio-2.7.1-cpu_py313h33afbea_1.conda, sha256: 9d961bf7ef25ad42b3b2f53e382c8aa706498e52d03dfa2f346106489430e900, python: 3.11-3.13, glibc: 2.17, requires: "<2.8.0,>=2.7.0"}
  - {version: 2.8.0, platform: linux-64, file: torchaudio-2.8.0-cpu_py313habb8c5d_1.conda, sha256: 9142061cfefc0bd0fd0d11dec5395418722d43c8044eb4732052a3672de87169, python: 3.11-3.13, glibc: 2.17, requires: "<2.8.0,>=2.7.1"}
  - {version: 2.8.0, platform: linux-64, file: torchaudio-2.8.0-cpu_py313heb4fbd1_2.conda, sha256: f137b71a97293642cb91e62e1efc97ca26e57556408e3761aeeea11b47c6806a, python: 3.11-3.13, glibc: 2.17, requires: "<2.9.0,>=2.8.0"}
  - {version: 2.9.1, platform: linux-64, file: torchaudio-2.9.1-cpu_py312h9ae55da_0.conda, sha256: e8d22dcd615b81bb3892b74b17f152f5ed9ce94d702f21f7c434397e5650c6a0, python: [3.12], glibc: 2.17, requires: "<2.10.0,>=2.9.1"}
  - {version: 2.10.0, platform: linux-64, file: torchaudio-2.10.0-cpu_py314h416a886_0.conda, sha256: 97c7edb48ed74745555ec7f93811acec22a4d33920db784f9ddc18a4a599aedf, python: 3.10-3.14, glibc: 2.17, requires: "<2.11.0,>=2.10.0"}
