# Written by `envbuild matrix refresh`. Do not edit; docs/reference/matrices.md describes it.
format: 1
rows:
  - {version: 1.0.0, platform: any, file: sageattention-1.0.0-py3-none-any.whl, sha256: ed1b0cc3a3ad4f3674a7d2050145ac20e770a36910c1322e1446a68eb5b41695, python_from: 3.9}
  - {version: 1.0.1, platform: any, file: sageattention-1.0.1-py3-none-any.whl, sha256: 1968e768e52c0bf49337b68bc7052fc94937bee180f94aef7b41beed22232508, python_from: 3.9}
  - {version: 1.0.2, platform: any, file: sageattention-1.0.2-py3-none-any.whl, sha256: fd048091ef82b73d1c1c61bad677da094fb1eae544e70db19c4880167e3beffb, python_from: 3.9}
  - {version: 1.0.3, platform: any, file: sageattention-1.0.3-py3-none-any.whl, sha256: 01add1e876d928ca9d3633966af4e439c8ab42576ecc3d35c9abe96f6b448906, python_from: 3.9}
  - {version: 1.0.4, platform: any, file: sageattention-1.0.4-py3-none-any.whl, sha256: f988a9f099d84fd45776fb2174081e409658202df7ded02c4e08e76af3301dc8, python_from: 3.9}
  - {version: 1.0.5, platform: any, file: sageattention-1.0.5-py3-none-any.whl, sha256: 67210926bb324b43a4b207ccac620e12774a0c0aa16892ffdc6a1201e5538efa, python_from: 3.9}
  - {version: 1.0.6, platform: any, file: sageattention-1.0.6-py3-none-any.whl, sha256: fafc66569bed62a16839e820c2612141b5a20accf55b876d941bab9c0ac5d888, python_from: 3.9}
