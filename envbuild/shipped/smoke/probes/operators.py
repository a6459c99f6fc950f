"""One operator of each known extension. A build for another torch or CUDA often imports, and fails only here.

Each function is given the imported package, and returns what has run, or None if the release has nothing to run.
"""

import importlib
from pathlib import Path
from typing import Any, List, Optional

ONLY_ON_A_GPU = "its kernels are there, but run only on a GPU"
BOXES, SCORES = [[0.0, 0.0, 4.0, 4.0], [0.0, 0.0, 4.0, 3.0], [5.0, 5.0, 9.0, 9.0]], [0.8, 0.9, 0.7]


def torch_device() -> str:
    """Return torch's name for the GPU, or for the CPU where it sees none."""
    import torch

    return "cuda" if torch.cuda.is_available() else "cpu"


def ran(operator: str, device: str, got: Any, expected: Any) -> str:
    """Say where an operator has run, or raise if its result is wrong."""
    if got != expected:
        raise ArithmeticError("{} has given {}, not {}".format(operator, got, expected))
    return "{} runs on the {}".format(operator, "GPU" if device == "cuda" else "CPU")


def on_device(values: Any) -> Any:
    """Return a tensor of these values, on the GPU if there is one."""
    import torch

    return torch.tensor(values, device=torch_device())


def rounded(tensor: Any) -> List[float]:
    """Return all of a tensor's values, to two places."""
    return [round(each, 2) for each in tensor.flatten().tolist()]


def try_torchvision(module: Any) -> Optional[str]:
    """Of three boxes, drop the one that a better one overlaps."""
    if not hasattr(module, "ops"):
        return None
    return ran("nms", torch_device(), module.ops.nms(on_device(BOXES), on_device(SCORES), 0.5).tolist(), [1, 2])


def try_torchaudio(module: Any) -> Optional[str]:
    """Filter an impulse, so that each sample is half the last."""
    import torch

    if not hasattr(getattr(module, "functional", None), "lfilter"):
        return None
    device = torch_device()
    arguments = (torch.tensor(each, device=device) for each in ([1.0, 0.0, 0.0], [1.0, -0.5], [1.0, 0.0]))
    filtered = module.functional.lfilter(*arguments).tolist()
    return ran("lfilter", device, [round(each, 2) for each in filtered], [1.0, 0.5, 0.25])


def try_torchcodec(module: Any) -> Optional[str]:
    """Decode a frame of a white film, which takes FFmpeg."""
    decoders = getattr(module, "decoders", None)
    decoder = getattr(decoders, "VideoDecoder", None) or getattr(decoders, "SimpleVideoDecoder", None)
    if decoder is None:
        return None
    frame = b"FRAME\n" + bytes([235]) * 64 * 64 + bytes([128]) * 2 * 32 * 32
    picture = decoder(b"YUV4MPEG2 W64 H64 F25:1 Ip C420jpeg\n" + frame * 3)[0]
    return ran("its video decoder", "cpu", (list(picture.shape), int(picture.min()) > 240), ([3, 64, 64], True))


def try_xformers(module: Any) -> Optional[str]:
    """Attend to values that are all alike. Beside another torch, xformers only warns, and goes on without kernels."""
    import torch

    if any(Path(module.__file__).parent.glob("_C.*")):
        failure = getattr(importlib.import_module("xformers._cpp_lib"), "_cpp_library_load_exception", None)
        if failure:
            raise ImportError("its kernels do not load: {}".format(failure.__cause__ or failure))
    attention = importlib.import_module("xformers.ops").memory_efficient_attention
    if torch_device() != "cuda":
        return "its attention is there, but runs only on a GPU"
    ones = torch.ones((1, 16, 2, 64), dtype=torch.float16, device="cuda")
    values = {round(each, 2) for each in attention(ones, ones, ones).flatten().tolist()}
    return ran("memory_efficient_attention", "cuda", sorted(values), [1.0])


def try_torch_scatter(module: Any) -> Optional[str]:
    """Take the largest value of each group. Its sums are torch's own, and would prove nothing."""
    largest, _ = module.scatter_max(on_device([1.0, 3.0, 2.0]), on_device([0, 0, 1]))
    return ran("scatter_max", torch_device(), rounded(largest), [3.0, 2.0])


def try_torch_sparse(module: Any) -> Optional[str]:
    """Swap two rows with a sparse matrix."""
    swap = module.SparseTensor(row=on_device([0, 1]), col=on_device([1, 0]), sparse_sizes=(2, 2))
    return ran("its sparse product", torch_device(), rounded(swap.matmul(on_device([[1.0], [2.0]]))), [2.0, 1.0])


def try_pyg_lib(module: Any) -> Optional[str]:
    """Multiply each of two segments by its own matrix. Without its library, pyg-lib only warns at import."""
    import torch

    ones = torch.ones((8, 16), device=torch_device())
    weights = torch.stack([torch.ones((16, 16)), torch.zeros((16, 16))]).to(torch_device())
    product = module.ops.segment_matmul(ones, torch.tensor([0, 4, 8]), weights)
    return ran("segment_matmul", torch_device(), rounded(product[:, 0]), [16.0] * 4 + [0.0] * 4)


def try_torchsort(module: Any) -> Optional[str]:
    """Rank three numbers."""
    return ran("soft_rank", torch_device(), rounded(module.soft_rank(on_device([[80.0, 0.0, 40.0]]))), [3.0, 1.0, 2.0])


def try_mmcv(module: Any) -> Optional[str]:
    """Of three boxes, drop the one that a better one overlaps. Before 2.0, the operators were mmcv-full's."""
    if module.__version__.startswith(("0.", "1.")):
        return None
    _, kept = importlib.import_module("mmcv.ops").nms(on_device(BOXES), on_device(SCORES), 0.5)
    return ran("nms", torch_device(), kept.tolist(), [1, 2])


def try_detectron2(module: Any) -> Optional[str]:
    """Overlap a box with one of half its size. Its plain `nms` is torchvision's."""
    overlap = importlib.import_module("detectron2.layers.rotated_boxes").pairwise_iou_rotated
    found = overlap(on_device([[0.0, 0.0, 4.0, 4.0, 0.0]]), on_device([[0.0, 0.0, 4.0, 2.0, 0.0]]))
    return ran("pairwise_iou_rotated", torch_device(), rounded(found), [0.5])


def try_pytorch3d(module: Any) -> Optional[str]:
    """Find the nearer of two points. Importing the package itself loads no library."""
    knn_points = importlib.import_module("pytorch3d.ops").knn_points
    found = knn_points(on_device([[[0.0, 0.0, 0.0]]]), on_device([[[5.0, 0.0, 0.0], [1.0, 0.0, 0.0]]]))
    return ran("knn_points", torch_device(), found.idx.flatten().tolist(), [1])


def try_flash_attn(module: Any) -> Optional[str]:
    """Attend to values that are all alike."""
    import torch

    # Before 2.0, importing the package loads no kernels, and the function takes other arguments.
    importlib.import_module("flash_attn.flash_attn_interface")
    if not hasattr(module, "flash_attn_func"):
        return "its kernels are there"
    if torch_device() != "cuda":
        return ONLY_ON_A_GPU
    ones = torch.ones((1, 16, 2, 64), dtype=torch.float16, device="cuda")
    return ran("flash_attn_func", "cuda", set(rounded(module.flash_attn_func(ones, ones, ones))), {1.0})


def try_causal_conv1d(module: Any) -> Optional[str]:
    """Add each value to the one before it."""
    if torch_device() != "cuda":
        return ONLY_ON_A_GPU
    summed = module.causal_conv1d_fn(on_device([[[1.0] * 8] * 8]), on_device([[1.0, 1.0]] * 8))
    return ran("causal_conv1d_fn", "cuda", rounded(summed[0, 0]), [1.0] + [2.0] * 7)


def try_mamba_ssm(module: Any) -> Optional[str]:
    """Scan ones with a state that never decays, which counts them. Later releases import without these kernels."""
    import torch

    importlib.import_module("selective_scan_cuda")
    if torch_device() != "cuda":
        return ONLY_ON_A_GPU
    ones, state = torch.ones((1, 4, 8), device="cuda"), torch.ones((4, 1), device="cuda")
    counted = module.selective_scan_fn(ones, ones, state * 0, state, state)
    return ran("selective_scan_fn", "cuda", rounded(counted[0, 0]), list(range(1, 9)))


def try_apex(module: Any) -> Optional[str]:
    """Normalize two numbers. Unless it is told otherwise, apex installs with no kernels, and imports all the same."""
    if not (Path(module.__file__).parent / "normalization").is_dir():
        return None
    importlib.import_module("fused_layer_norm_cuda")
    if torch_device() != "cuda":
        return ONLY_ON_A_GPU
    layer = importlib.import_module("apex.normalization").FusedLayerNorm(2).cuda()
    return ran("FusedLayerNorm", "cuda", rounded(layer(on_device([[0.0, 4.0]]))), [-1.0, 1.0])


def try_bitsandbytes(module: Any) -> Optional[str]:
    """Quantize ones, and get them back. Without a library for torch's CUDA, bitsandbytes only warns at import."""
    import torch

    ones = torch.ones(4096, device=torch_device())
    restored = module.functional.dequantize_blockwise(*module.functional.quantize_blockwise(ones))
    return ran("quantize_blockwise", torch_device(), set(rounded(restored)), {1.0})


def try_cupy(module: Any) -> Optional[str]:
    """Sum four numbers. CuPy compiles that kernel as it runs, with an NVRTC that its wheel does not bring."""
    # The wheel's largest module is cupyx.
    cupy = importlib.import_module("cupy")
    try:
        cupy.cuda.runtime.getDeviceCount()
    except cupy.cuda.runtime.CUDARuntimeError:
        return None
    return ran("sum", "cuda", int(cupy.arange(4).sum()), 6)


def try_faiss(module: Any) -> Optional[str]:
    """Find the one of four vectors that equals the query."""
    import numpy

    vectors, index, device = numpy.eye(4, dtype="float32"), module.IndexFlatL2(4), "cpu"
    if module.get_num_gpus():
        resources = module.StandardGpuResources()
        index, device = module.index_cpu_to_gpu(resources, 0, index), "cuda"
    index.add(vectors)
    return ran("its search", device, index.search(vectors[2:3], 1)[1].tolist(), [[2]])


# These are tried wherever they are installed, since other packages bring them in for their operators.
OPERATORS = {
    "causal-conv1d": try_causal_conv1d,
    "detectron2": try_detectron2,
    "flash-attn": try_flash_attn,
    "mmcv": try_mmcv,
    "pyg-lib": try_pyg_lib,
    "pytorch3d": try_pytorch3d,
    "torch-scatter": try_torch_scatter,
    "torch-sparse": try_torch_sparse,
    "torchaudio": try_torchaudio,
    "torchcodec": try_torchcodec,
    "torchsort": try_torchsort,
    "torchvision": try_torchvision,
    "xformers": try_xformers,
}
# These are tried only where they were asked for: other packages bring them in for an option, or import only a part.
OPERATORS_IF_NAMED = {
    "apex": try_apex,
    "bitsandbytes": try_bitsandbytes,
    "cupy-cuda11x": try_cupy,
    "cupy-cuda12x": try_cupy,
    "cupy-cuda13x": try_cupy,
    "faiss-gpu": try_faiss,
    "mamba-ssm": try_mamba_ssm,
}
