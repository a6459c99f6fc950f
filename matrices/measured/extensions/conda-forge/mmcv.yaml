# Written by `envbuild matrix refresh`. Do not edit; docs/reference/matrices.md describes it.
format: 1
rows:
  - {version: 2.0.0, platform: linux-64, file: mmcv-2.0.0-cpu_py310hafea14b_0.conda, sha256: abc8795f6a74c6dc4d5fe205bce14a2ae9d489d873d75fd19ba205d26c2b17a8, python: [3.10], requires: "<1.14.0,>=1.13.1"}
  - {version: 2.0.1, platform: linux-64, file: mmcv-2.0.1-cpu_py311hd89bc3c_0.conda, sha256: a94221ec1fb0592334f77f3f1fc7ae346396e02f71b27904f2897935a4377a2a, python: [3.11], requires: "<2.1.0,>=2.0.0"}
  - {version: 2.1.0, platform: linux-64, file: mmcv-2.1.0-cpu_py310hd71d39c_3.conda, sha256: 296c68d73de088e34ea3ee521a428242536da0de7c8759af625402e6bd559ffe, python: [3.8, 3.10], requires: "<2.2.0,>=2.1.0"}
  - {version: 2.2.0, platform: linux-64, file: mmcv-2.2.0-cpu_py312ha2eff82_9.conda, sha256: fb75afae7d82a2fa9e959f87f9ba71ca69ab955a118278f62d7fcd05fbc4a0ff, python: [3.12], glibc: 2.17, requires: "<2.10.0,>=2.9.1"}
  - {version: 2.2.0, platform: linux-64, file: mmcv-2.2.0-cpu_py311hc323eb6_10.conda, sha256: 728fc0dc78546af8c3e0d863206a6d76c68cc194cab3a7a4af9d5f62137ae281, python: [3.11], glibc: 2.17, requires: "<2.11.0,>=2.10.0"}
  - {version: 2.2.0, platform: linux-64, file: mmcv-2.2.0-cpu_py310h42f082e_0.conda, sha256: 37b869209609f1c174eb0f1fd04c102e6063b56dd4ea65f4d51412a2ef26ffa2, python: [3.10], requires: "<2.2.0,>=2.1.0"}
  - {version: 2.2.0, platform: linux-64, file: mmcv-2.2.0-cpu_py38h91b2140_1.conda, sha256: 4fba85842b14932729eba55810b244c108e98e98c129053eb2c01820795fc493, python: [3.8], requires: "<2.4.0,>=2.3.0"}
  - {version: 2.2.0, platform: linux-64, file: mmcv-2.2.0-cpu_py311h4a85cc1_3.conda, sha256: f21c39be369ed9a18a958ce744fdcd2159e8c02cf151c3615e477370d74f0f17, python: [3.11], glibc: 2.17, requires: "<2.6.0,>=2.5.1"}
  - {version: 2.2.0, platform: linux-64, file: mmcv-2.2.0-cpu_py311h7c9f3be_8.conda, sha256: 537f2b46350e93da3c75da91fc159150f43f128633a2e64dfb9ee2e7cb51ce84, python: [3.11], glibc: 2.17, requires: "<2.9.0,>=2.8.0"}
