# The brand that the driver reports for a card, which an image's NVIDIA_REQUIRE_CUDA may ask for. The first row whose
# pattern fits the start of a name in gpus.yaml is used. docs/reference/matrices.md describes the format.
kinds:
  - evidence: inferred
    cite: NVML's brand types; docs.nvidia.com/deploy/cuda-compatibility/forward-compatibility.html
    variants:
      - {names: '(GTX )?TITAN', brands: [titan, titanrtx, geforce], forward_compatible: false}
      - {names: 'GTX? |MX\d|RTX [2-5]0[5-9]0', brands: [geforce, geforcertx], forward_compatible: false}
      # Only some of these are, which their names do not show.
      - {names: 'Quadro|RTX |T\d{3}', brands: [quadro, quadrortx, nvidiartx, nvidia], forward_compatible: true}
      - {names: '(G?[BH]\d00|H20|[AKLMPTV]\d{1,3}[GS]?)$', brands: [tesla, nvidia], forward_compatible: true}
