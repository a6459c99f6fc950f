# What names in a log stand for. docs/reference/log-rules.md describes the format.

# Packages whose modules go by other names, as shell patterns. The first package of a row that the text lists is meant.
modules:
  - {modules: [flash_attn_*cuda], packages: [flash-attn]}
  - {modules: [selective_scan_cuda], packages: [mamba-ssm]}
  - {modules: [causal_conv1d_cuda], packages: [causal-conv1d]}
  - {modules: [amp_C, apex_C, fused_layer_norm_cuda], packages: [apex]}
  - {modules: [tinycudann*], packages: [tinycudann]}
  - {modules: [mmcv], packages: [mmcv, mmcv-full, mmcv-lite]}
  - {modules: [cupy, cupy_backends], packages: [cupy, cupy-cuda11x, cupy-cuda12x, cupy-cuda13x]}
  - {modules: [libpaddle, core_avx], packages: [paddle]}
  - {modules: [_pywrap_t*], packages: [tensorflow]}
  - {modules: [jaxlib, jax_plugins, jax_cuda*], packages: [jax]}
  - {modules: [onnxruntime_pybind11_state], packages: [onnxruntime]}
  - {modules: [google], packages: [protobuf]}
  - {modules: [cv2], packages: [opencv-python, opencv-python-headless, opencv-contrib-python]}
  - {modules: [PIL], packages: [pillow]}
  - {modules: [yaml], packages: [pyyaml]}
  - {modules: [sklearn], packages: [scikit-learn]}
  - {modules: [skimage], packages: [scikit-image]}
  - {modules: [ppdet], packages: [paddledet]}

# Other ways in which people write a package's name.
spellings: {onnx-runtime: onnxruntime, paddle-paddle: paddlepaddle, paddle-gpu: paddlepaddle-gpu, paddle-seg: paddleseg,
            paddle-ocr: paddleocr, paddle-detection: paddledet, flash-attention: flash-attn}

# Libraries of the system, as shell patterns. `apt` is Debian's package.
libraries:
  - {names: [libGL.so.1, libglib-2.0.so.0, libgthread-2.0.so.0, libSM.so.6, libXrender.so.1, libXext.so.6, libxcb.so.1],
     what: "a library of a desktop that OpenCV links to", apt: libgl1 libglib2.0-0 libsm6 libxext6 libxrender1,
     remedy: "Or use opencv-python-headless in place of opencv-python.", cite: PaddlePaddle/PaddleOCR#12102}
  - {names: [libssl.so.1.1, libcrypto.so.1.1], what: "OpenSSL 1.1, which newer systems no longer have",
     remedy: "Install OpenSSL 1.1, as with `conda install openssl=1.1.1`, and put its folder on LD_LIBRARY_PATH.", cite: PaddlePaddle/Paddle#55597}
  - {names: [libgomp.so.1], what: "GCC's OpenMP library", apt: libgomp1, cite: PaddlePaddle/Paddle#69096}
  - {names: [libpython3*], what: "Python's own shared library", cite: paddlepaddle-gpu 2.4.0,
     remedy: "Put the `lib` folder of this Python on LD_LIBRARY_PATH, as with `export LD_LIBRARY_PATH=$CONDA_PREFIX/lib`."}
  - {names: [libav*, av*.dll, libtorchcodec*], what: "a library that comes with FFmpeg, or needs it", cite: liuzhao1225/YouDub-webui#78,
     remedy: "Install an FFmpeg that has shared libraries, as with `conda install ffmpeg`; the static builds have none."}
  - {names: [zlibwapi.dll], what: "the zlib that cuDNN 8 needs on Windows, and does not bring", cite: NVIDIA's installation guide for cuDNN 8,
     remedy: "Get the 64-bit zlibwapi.dll that cuDNN's installation guide names, and put it in a folder on PATH."}
  - {names: [msvcp140*.dll, vcruntime140*.dll, vcomp140.dll], what: "a part of Microsoft's C++ run-time", cite: PaddlePaddle/PaddleFormers#2284,
     remedy: "Install the latest Microsoft Visual C++ Redistributable for x64."}

headers:
  - {names: [Python.h], what: "one of Python's headers, which the system installs apart from Python", cite: daydreamlive/scope#84,
     remedy: "Install them, in the image if this is a container: `apt-get install python3-dev`, or the -dev package of that very Python.
              For an embedded Python on Windows, copy `include` and `libs` from a whole one of the same version."}
  - {names: [cu*.h, cu*.hpp, cub/*, thrust/*, nv/*, cuda/*, crt/*, nvrtc.h, nvToolsExt.h], cite: microsoft/TRELLIS#195,
     what: "a header of the CUDA toolkit",
     remedy: "Install the whole CUDA toolkit of torch's version, with its libraries' headers (conda's cuda-libraries-dev), and point
              CUDA_HOME at it. cuDNN's headers come apart from it."}
  - {names: [crypt.h], what: "a header that Python 3.9 and earlier include, and that conda's compilers lack",
     remedy: "Run `conda install libxcrypt`, and put the environment's `include` folder on CPATH.", cite: Python.h of 3.8.20 and 3.9.7}
