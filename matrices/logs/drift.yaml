# What a release of a package has removed or added. docs/reference/log-rules.md describes the format.
# The boundaries were read from the wheels or from the sources cited. The messages and remedies are model-labelled.

names:
  - {package: python, gone: '3.10', names: [collections.Mapping, collections.MutableMapping, collections.Iterable, collections.Sequence,
     collections.Callable, collections.MutableSet, collections.MutableSequence], remedy: Import the name from collections.abc instead.,
     evidence: reported, cite: 'presslabs/gitfs#382, googlefonts/compreffor#142'}
  - {package: python, gone: '3.11', names: [inspect.getargspec],
     remedy: 'Call inspect.signature instead, or upgrade the package that makes the call.', evidence: vendor,
     cite: 'typeshed''s stubs of the standard library'}
  - {package: python, since: '3.11', names: [tomllib, typing.Self, typing.NotRequired, typing.Unpack, enum.StrEnum, datetime.UTC],
     evidence: vendor, cite: 'typeshed''s stubs of the standard library'}
  - {package: python, gone: '3.12', names: [distutils, imp, configparser.SafeConfigParser],
     remedy: Upgrade the package that imports it to a release that supports Python 3.12., evidence: vendor,
     cite: 'typeshed''s stubs of the standard library'}
  - {package: python, gone: '3.12', names: [pkgutil.ImpImporter],
     remedy: 'Upgrade the package named last in the traceback, or unpin an old package that pip is building from source.', evidence: vendor,
     cite: 'typeshed''s stubs of the standard library'}
  - {package: python, gone: '3.13', names: [audioop, aifc, imghdr, cgi, lib2to3], evidence: vendor,
     cite: 'typeshed''s stubs of the standard library'}
  - {package: numpy, gone: '1.24', names: [numpy.float, numpy.int, numpy.bool, numpy.object, numpy.complex, numpy.str, numpy.typeDict],
     remedy: 'Write the built-in type instead, such as float for np.float; librosa stopped using np.complex in 0.9.', evidence: measured,
     cite: the wheels of 1.23.5 and 1.24.0}
  - {package: numpy, since: '1.25', names: [numpy.exceptions, numpy.dtypes], evidence: measured, cite: the wheels of 1.24.4 and 1.25.0}
  - {package: numpy, since: '1.26.1', names: [numpy._core], remedy: 'If a pickle saved under NumPy 2 is being loaded, load it under NumPy 2.',
     evidence: measured, cite: the wheels of 1.26.0 and 1.26.1}
  - {package: numpy, gone: '2.0', names: [numpy.lib.function_base], evidence: measured, cite: the wheels of 1.26.4 and 2.0.0}
  - {package: numpy, gone: '2.4', names: [numpy.trapz, numpy.in1d], evidence: measured, cite: the wheels of 2.3.5 and 2.4.0}
  - {package: pillow, since: '9.1', names: [PIL.Image.Resampling], evidence: measured, cite: the wheels of 9.0.1 and 9.1.0}
  - {package: pillow, gone: '10.0', names: [FreeTypeFont.getsize, ImageFont.getsize, ImageDraw.textsize],
     remedy: 'Measure text with getbbox or textbbox instead, which return a box and not a size.', evidence: measured,
     cite: the wheels of 9.5.0 and 10.0.0}
  - {package: pillow, gone: '10.0', names: [PIL.Image.ANTIALIAS, PIL.Image.LINEAR, PIL.Image.CUBIC],
     remedy: 'Write LANCZOS for ANTIALIAS, BILINEAR for LINEAR and BICUBIC for CUBIC.', evidence: measured,
     cite: the wheels of 9.5.0 and 10.0.0}
  - {package: scipy, gone: '1.3', names: [scipy.misc.imread, scipy.misc.imsave, scipy.misc.imresize, scipy.misc.imrotate, scipy.misc.toimage,
     scipy.misc.bytescale], remedy: 'Read, resize and save images with Pillow instead.', evidence: measured,
     cite: the wheels of 1.2.3 and 1.3.0}
  - {package: scipy, gone: '1.13', names: [scipy.linalg.triu, scipy.linalg.tril, scipy.signal.hann, scipy.signal.hamming, scipy.signal.kaiser,
     scipy.signal.gaussian], remedy: Take triu and tril from NumPy and the windows from scipy.signal.windows; JAX copes from 0.4.24.,
     evidence: measured, cite: the wheels of 1.12.0 and 1.13.0}
  - {package: scipy, gone: '1.14', names: [scipy.integrate.simps, scipy.integrate.trapz, scipy.integrate.cumtrapz],
     remedy: 'Write simpson, trapezoid or cumulative_trapezoid instead.', evidence: measured, cite: the wheels of 1.13.1 and 1.14.0}
  - {package: scikit-learn, gone: '0.23', names: [sklearn.externals.joblib, sklearn.utils.linear_assignment_], evidence: measured,
     cite: the wheels of 0.22.2.post1 and 0.23.0}
  - {package: scikit-learn, gone: '1.2', names: [CountVectorizer.get_feature_names, TfidfVectorizer.get_feature_names],
     remedy: Call get_feature_names_out instead., evidence: measured, cite: the wheels of 1.1.3 and 1.2.0}
  - {package: protobuf, since: '3.20', names: [google.protobuf.internal.builder], evidence: measured, cite: the wheels of 3.19.6 and 3.20.0}
  - {package: protobuf, gone: '5.26', names: [MessageToJson(including_default_value_fields), MessageToDict(including_default_value_fields)],
     evidence: measured, cite: the wheels of 4.25.9 and 5.26.0}
  - {package: protobuf, since: '5.27', names: [google.protobuf.runtime_version], evidence: measured, cite: the wheels of 5.26.1 and 5.27.0}
  - {package: setuptools, gone: '70.0', names: [pkg_resources.packaging], remedy: Install packaging and import it directly instead.,
     evidence: measured, cite: the wheels of 69.5.1 and 70.0.0}
  - {package: setuptools, gone: '82.0', names: [pkg_resources],
     remedy: 'The error also appears when setuptools is absent; if it comes from a build, pin setuptools and pass --no-build-isolation.',
     evidence: measured, cite: the wheels of 81.0.0 and 82.0.0}
  - {package: huggingface-hub, since: '0.21', names: [huggingface_hub.split_torch_state_dict_into_shards], evidence: measured,
     cite: the wheels of 0.20.3 and 0.21.0}
  - {package: huggingface-hub, since: '0.22', names: [huggingface_hub.errors], evidence: measured, cite: the wheels of 0.21.4 and 0.22.0}
  - {package: huggingface-hub, gone: '0.25', names: [huggingface_hub.utils._errors],
     remedy: Import the exceptions from huggingface_hub.errors instead., evidence: measured, cite: the wheels of 0.24.7 and 0.25.0}
  - {package: huggingface-hub, gone: '0.26', names: [huggingface_hub.cached_download],
     remedy: 'If diffusers imports it, upgrade diffusers to 0.29 or later.', evidence: measured, cite: the wheels of 0.25.2 and 0.26.0}
  - {package: huggingface-hub, gone: '1.0', names: [huggingface_hub.HfFolder, huggingface_hub.Repository, hf_hub_download(use_auth_token),
     snapshot_download(use_auth_token)],
     remedy: 'Upgrade the caller: Gradio stopped importing HfFolder in 5.7.1, and use_auth_token is now called token.', evidence: measured,
     cite: the wheels of 0.36.2 and 1.0.0}
  - {package: transformers, gone: '4.39', names: [transformers.top_k_top_p_filtering], evidence: measured,
     cite: the wheels of 4.38.2 and 4.39.0}
  - {package: transformers, since: '4.41', names: ['*TrainingArguments.__init__(eval_strategy)'], remedy: Pass evaluation_strategy instead.,
     evidence: measured, cite: the wheels of 4.40.2 and 4.41.0}
  - {package: transformers, since: '4.43', names: [transformers.EncoderDecoderCache], remedy: 'If peft imports it, keep peft below 0.14.',
     evidence: measured, cite: the wheels of 4.42.4 and 4.43.0}
  - {package: transformers, since: '4.45', names: [transformers.models.qwen2_vl, transformers.Qwen2VLForConditionalGeneration],
     evidence: measured, cite: the wheels of 4.44.2 and 4.45.0}
  - {package: transformers, gone: '4.46', names: [transformers.deepspeed], remedy: Import from transformers.integrations.deepspeed instead.,
     evidence: measured, cite: the wheels of 4.45.2 and 4.46.0}
  - {package: transformers, gone: '4.47', names: [transformers.modeling_utils.shard_checkpoint], evidence: measured,
     cite: the wheels of 4.46.3 and 4.47.0}
  - {package: transformers, gone: '4.48', names: [transformers.models.llama.*.LlamaFlashAttention2,
     transformers.models.llama.*.LlamaSdpaAttention, transformers.models.gemma2.*.Gemma2FlashAttention2,
     transformers.models.qwen2.*.Qwen2FlashAttention2, transformers.models.mistral.*.MistralFlashAttention2],
     remedy: Upgrade the package that imports the class., evidence: measured, cite: the wheels of 4.47.1 and 4.48.0}
  - {package: transformers, gone: '4.49', names: [DynamicCache.get_max_length], evidence: measured, cite: the wheels of 4.48.3 and 4.49.0}
  - {package: transformers, since: '4.49', names: [transformers.models.qwen2_5_vl, transformers.Qwen2_5_VLForConditionalGeneration],
     evidence: measured, cite: the wheels of 4.48.3 and 4.49.0}
  - {package: transformers, gone: '4.50', names: [transformers.AdamW, transformers.optimization.AdamW],
     remedy: Use torch.optim.AdamW instead., evidence: measured, cite: the wheels of 4.49.0 and 4.50.0}
  - {package: transformers, gone: '4.51', names: ['*TrainingArguments.__init__(evaluation_strategy)', __init__(evaluation_strategy)],
     remedy: Pass eval_strategy instead., evidence: measured, cite: the wheels of 4.50.3 and 4.51.0}
  - {package: transformers, gone: '4.51', names: [transformers.is_torch_tpu_available, transformers.utils.is_torch_tpu_available],
     remedy: Call is_torch_xla_available instead., evidence: measured, cite: the wheels of 4.50.3 and 4.51.0}
  - {package: transformers, since: '4.52', names: [transformers.modeling_layers], evidence: measured, cite: the wheels of 4.51.3 and 4.52.0}
  - {package: transformers, gone: '4.54', names: [DynamicCache.seen_tokens, DynamicCache.get_usable_length], evidence: measured,
     cite: the wheels of 4.53.3 and 4.54.0}
  - {package: transformers, gone: '4.56', names: [transformers.modeling_utils.apply_chunking_to_forward,
     transformers.modeling_utils.find_pruneable_heads_and_indices, transformers.modeling_utils.prune_linear_layer],
     remedy: 'In transformers 4, import it from transformers.pytorch_utils instead.', evidence: measured,
     cite: the wheels of 4.55.4 and 4.56.0}
  - {package: transformers, gone: '4.57', names: [transformers.BeamSearchScorer], evidence: measured, cite: the wheels of 4.56.2 and 4.57.0}
  - {package: transformers, since: '4.57', names: [transformers.models.qwen3_vl, transformers.Qwen3VLForConditionalGeneration],
     evidence: measured, cite: the wheels of 4.56.2 and 4.57.0}
  - {package: transformers, gone: '5.0', names: [transformers.HybridCache, transformers.AutoModelForVision2Seq,
     transformers.pytorch_utils.find_pruneable_heads_and_indices, transformers.utils.FLAX_WEIGHTS_NAME,
     transformers.utils.is_torch_fx_available, transformers.utils.import_utils.is_torch_fx_available],
     remedy: Upgrade the package that imports it to a release that supports transformers 5., evidence: measured,
     cite: the wheels of 4.57.6 and 5.0.0}
  - {package: transformers, gone: '5.0', names: [Trainer.__init__(tokenizer), Seq2SeqTrainer.__init__(tokenizer)],
     remedy: Pass the tokenizer as processing_class instead., evidence: measured, cite: the wheels of 4.57.6 and 5.0.0}
  - {package: diffusers, gone: '0.26', names: [diffusers.models.embeddings.PositionNet], evidence: measured,
     cite: the wheels of 0.25.1 and 0.26.0}
  - {package: diffusers, gone: '0.29', names: [diffusers.models.unet_2d_blocks, diffusers.models.unet_2d_condition],
     remedy: Import the module from diffusers.models.unets instead., evidence: measured, cite: the wheels of 0.28.2 and 0.29.0}
  - {package: accelerate, since: '0.32', names: [accelerate.utils.memory.clear_device_cache], evidence: measured,
     cite: the wheels of 0.31.0 and 0.32.0}
  - {package: accelerate, gone: '1.0', names: [Accelerator.__init__(dispatch_batches)],
     remedy: 'If the Trainer of transformers makes the call, upgrade transformers.', evidence: measured, cite: the wheels of 0.34.2 and 1.0.0}
  - {package: accelerate, since: '1.3', names: ['*unwrap_model(keep_torch_compile)'], evidence: measured, cite: the wheels of 1.2.1 and 1.3.0}
  - {package: peft, gone: '0.10', names: [peft.prepare_model_for_int8_training], remedy: Call prepare_model_for_kbit_training instead.,
     evidence: measured, cite: the wheels of 0.9.0 and 0.10.0}
  - {package: datasets, gone: '3.0', names: [datasets.load_metric], evidence: measured, cite: the wheels of 2.21.0 and 3.0.0}
  - {package: pytorch-lightning, gone: '1.5', names: [pytorch_lightning.metrics], remedy: Import the metrics from torchmetrics instead.,
     evidence: measured, cite: the wheels of 1.4.9 and 1.5.0}
  - {package: pytorch-lightning, gone: '2.0', names: [pytorch_lightning.utilities.distributed,
     pytorch_lightning.utilities.distributed.rank_zero_only],
     remedy: Import rank_zero_only from pytorch_lightning.utilities.rank_zero instead., evidence: measured,
     cite: the wheels of 1.9.5 and 2.0.0; the module itself went in 2.0.2}
  - {package: pytorch-lightning, gone: '2.0', names: [Trainer.add_argparse_args, Trainer.from_argparse_args, Trainer.__init__(gpus)],
     evidence: measured, cite: the wheels of 1.9.5 and 2.0.0}
  - {package: torchmetrics, gone: '0.8', names: [torchmetrics.utilities.data.get_num_classes], evidence: measured,
     cite: the wheels of 0.7.3 and 0.8.0}
  - {package: torchmetrics, gone: '1.0', names: [torchmetrics.utilities.imports._compare_version], evidence: measured,
     cite: the wheels of 0.11.4 and 1.0.0}
  - {package: torch, gone: '1.9', names: [torch._six.container_abcs], remedy: Import collections.abc instead., evidence: measured,
     cite: the wheels of 1.8.1 and 1.9.0}
  - {package: torch, gone: '2.0', names: [torch._six],
     remedy: 'Upgrade the package that imports it, or write math.inf for inf and str for string_classes.', evidence: measured,
     cite: the wheels of 1.13.1 and 2.0.0}
  - {package: torch, since: '2.0', names: [torch.nn.functional.scaled_dot_product_attention], evidence: measured,
     cite: the wheels of 1.13.1 and 2.0.0}
  - {package: torch, since: '2.1', names: [torch.compiler, torch.float8_e4m3fn], evidence: measured, cite: the wheels of 2.0.1 and 2.1.0}
  - {package: torch, since: '2.2', names: [torch.utils._pytree.register_pytree_node, torch.distributed.device_mesh],
     remedy: 'Or install an older release of the package that makes the call, which is often transformers.', evidence: measured,
     cite: the wheels of 2.1.2 and 2.2.0}
  - {package: torch, since: '2.3', names: [torch.xpu, torch.uint16, torch.get_default_device, torch.compiler.is_compiling,
     torch.amp.GradScaler, torch.nn.attention], evidence: measured, cite: the wheels of 2.2.2 and 2.3.0}
  - {package: torch, since: '2.4', names: [torch.library.register_fake, torch.library.custom_op, torch.amp.custom_fwd, torch.nn.RMSNorm,
     torch.nn.functional.rms_norm, torch.serialization.add_safe_globals], evidence: measured, cite: the wheels of 2.3.1 and 2.4.0}
  - {package: torch, since: '2.5', names: [torch.nn.attention.flex_attention, torch.serialization.safe_globals,
     scaled_dot_product_attention(enable_gqa)], evidence: measured, cite: the wheels of 2.4.1 and 2.5.0}
  - {package: torch, since: '2.6', names: [torch.accelerator], evidence: measured, cite: the wheels of 2.5.1 and 2.6.0}
  - {package: torch, gone: '2.7', names: [ReduceLROnPlateau.__init__(verbose), '*LR.__init__(verbose)'],
     remedy: Drop the verbose argument of the scheduler., evidence: measured, cite: the wheels of 2.6.0 and 2.7.0}
  - {package: torchvision, gone: '0.11', names: [torchvision.models.utils], remedy: Import load_state_dict_from_url from torch.hub instead.,
     evidence: measured, cite: the wheels of 0.10.1 and 0.11.0}
  - {package: torchvision, gone: '0.15', names: [torchvision.models.resnet.model_urls, torchvision.models.vgg.model_urls], evidence: measured,
     cite: the wheels of 0.14.1 and 0.15.0}
  - {package: torchvision, gone: '0.17', names: [torchvision.transforms.functional_tensor],
     remedy: Import from torchvision.transforms.functional instead., evidence: measured, cite: the wheels of 0.16.2 and 0.17.0}
  - {package: torchaudio, gone: '2.9', pin: false, names: [torchaudio.list_audio_backends, torchaudio.set_audio_backend, torchaudio.get_audio_backend,
     torchaudio.AudioMetaData, torchaudio.info, torchaudio.backend],
     remedy: 'torchaudio must match torch, so move both, or upgrade the package that uses the name.', evidence: measured,
     cite: the wheels of 2.8.0 and 2.9.0}
  - {package: triton, gone: '3.2', pin: false, names: [triton.ops],
     remedy: 'Upgrade the package that imports it, most often with `pip install --upgrade --no-deps bitsandbytes`.', evidence: measured,
     cite: the wheels of 3.1.0 and 3.2.0; triton-lang/triton#5471}
  - {package: triton, gone: '3.3', pin: false, names: [triton.compiler.compiler.AttrsDescriptor, triton.backends.compiler.AttrsDescriptor],
     remedy: Install the Triton release that the installed torch requires., evidence: measured, cite: the wheels of 3.2.0 and 3.3.0}
  - {package: triton, gone: '3.5', pin: false, names: [triton.compiler.compiler.triton_key],
     remedy: Install the Triton release that the installed torch requires., evidence: measured, cite: the wheels of 3.4.0 and 3.5.0}
  - {package: tensorflow, gone: '2.0', names: [tensorflow.contrib, tensorflow.Session, tensorflow.placeholder, tensorflow.ConfigProto,
     tensorflow.GraphDef, tensorflow.get_default_graph, tensorflow.reset_default_graph, tensorflow.set_random_seed, tensorflow.variable_scope,
     tensorflow.get_variable, tensorflow.random_normal], remedy: 'Apart from contrib, the TensorFlow 1 names live on in tf.compat.v1.',
     evidence: measured, cite: the wheels of 1.15.5 and 2.0.0}
  - {package: keras, gone: '2.13', names: [keras.engine], remedy: 'TensorFlow fixes the Keras release, so move both.', evidence: measured,
     cite: the wheels of 2.12.0 and 2.13.1}
  - {package: keras, gone: '3.0', pin: false, names: [keras.preprocessing.text, keras.preprocessing.image.ImageDataGenerator, keras.__internal__,
     keras.layers.experimental, keras._tf_keras.keras.layers.experimental],
     remedy: 'TensorFlow 2.16 and later need Keras 3; there, install tf-keras, set TF_USE_LEGACY_KERAS=1 and import through
     tensorflow.keras.', evidence: measured, cite: the wheels of 2.15.0 and 3.0.0; tensorflow/tensorflow#64349}
  - {package: jax, gone: '0.4.24', names: [jax.random.KeyArray, jax.random.PRNGKeyArray, jax.linear_util],
     remedy: Upgrade the package that uses the name., evidence: measured, cite: the wheels of 0.4.23 and 0.4.24}
  - {package: jax, gone: '0.4.25', names: [jax.config.config], remedy: Import jax and use jax.config instead., evidence: measured,
     cite: the wheels of 0.4.24 and 0.4.25}
  - {package: ml-dtypes, gone: '0.3', names: [ml_dtypes.float8_e4m3b11], evidence: measured, cite: the wheels of 0.2.0 and 0.3.0}
  - {package: ml-dtypes, since: '0.5', names: [ml_dtypes.float4_e2m1fn, ml_dtypes.float8_e3m4], evidence: measured,
     cite: the wheels of 0.4.1 and 0.5.0}
  - {package: paddle, since: '2.0', names: [paddle.fluid.core*.save_op_version_info, paddle.enable_static], evidence: measured,
     cite: the paddlepaddle-gpu wheels of 1.8.5.post107 and 2.0.0; PaddlePaddle/PaddleSeg#537}
  - {package: paddle, gone: '2.5', names: [paddle.fluid.layers.utils, paddle.fluid.layers.data, paddle.fluid.dygraph.layers,
     paddle.fluid.framework._in_legacy_dygraph, paddle.fluid.load_dygraph], remedy: Upgrade the Paddle toolkit that uses the name.,
     evidence: measured, cite: the paddlepaddle-gpu wheels of 2.4.2 and 2.5.0}
  - {package: paddle, since: '2.5', names: [paddle.nn.layer.layers],
     remedy: 'If PaddleNLP imports it, use PaddleNLP 2.5 with the older Paddle.', evidence: measured,
     cite: the paddlepaddle-gpu wheels of 2.4.2 and 2.5.0; PaddlePaddle/PaddleNLP#6888}
  - {package: paddle, gone: '2.6', names: [paddle.fluid], remedy: Upgrade the package that uses it; much of paddle.fluid is now paddle.base.,
     evidence: measured, cite: the paddlepaddle-gpu wheels of 2.5.2 and 2.6.0}
  - {package: paddle, since: '2.6', names: [paddle.base], evidence: measured, cite: the paddlepaddle-gpu wheels of 2.5.2 and 2.6.0}
  - {package: paddle, since: '3.0', names: [AnalysisConfig.set_optimization_level],
     remedy: 'To stay on Paddle 2, keep PaddleOCR and PaddleX below 3.', evidence: measured,
     cite: the paddlepaddle wheels of 2.6.2 and 3.0.0; PaddlePaddle/PaddleOCR#15846}
  - {package: paddleocr, gone: '3.0', names: [paddleocr.draw_ocr, paddleocr.PPStructure, paddleocr.draw_structure_result,
     PaddleOCR.predict(cls), PaddleOCR.predict(det), PaddleOCR.predict(rec)],
     remedy: 'Port the code to the interface of PaddleOCR 3, which has predict and PPStructureV3.', evidence: measured,
     cite: the wheels of 2.10.0 and 3.0.0}
  - {package: paddleocr, since: '3.0', names: [paddleocr.PPStructureV3], evidence: measured, cite: the wheels of 2.10.0 and 3.0.0}
  - {package: paddleocr, since: '3.3', names: [paddleocr.PaddleOCRVL], evidence: measured, cite: the wheels of 3.2.0 and 3.3.0}
  - {package: aistudio-sdk, gone: '0.3', names: [aistudio_sdk.hub.download], evidence: measured,
     cite: the wheels of 0.2.6 and 0.3.0; PaddlePaddle/PaddleSpeech#4079}
  - {package: langchain, gone: '1.0', names: [langchain.docstore, langchain.text_splitter],
     remedy: 'If PaddleX imports it, upgrade PaddleX to 3.5 or later.', evidence: measured, cite: the wheels of 0.3.30 and 1.0.0}
  - {package: mmcv, gone: '2.0', names: [mmcv.runner, mmcv.parallel, mmcv.fileio, mmcv.Config, mmcv.DictAction, mmcv.utils.Config,
     mmcv.utils.Registry], remedy: These names moved to mmengine. The 1.x build with compiled operators is called mmcv-full.,
     evidence: vendor, cite: 'open-mmlab/mmcv#2762, open-mmlab/mmcv#2757, open-mmlab/mmcv#2357'}
  - {package: yapf, gone: '0.40.2', names: [FormatCode(verify)], remedy: 'If mmengine makes the call, upgrade it to 0.8.5 or later.',
     evidence: measured, cite: the wheels of 0.40.1 and 0.40.2}
  - {package: pydantic, since: '2.0', names: [pydantic.field_validator, pydantic.model_validator, pydantic.TypeAdapter], evidence: measured,
     cite: the wheels of 1.10.27 and 2.0}
  - {package: gradio, gone: '4.0', names: [gradio.inputs, gradio.outputs, gradio.Box, '*queue(concurrency_count)', Audio.__init__(source),
     Image.__init__(source), Button.style, Textbox.style, Gallery.style, Chatbot.style], evidence: measured,
     cite: the wheels of 3.50.2 and 4.0.0}
  - {package: httpx, gone: '0.28', names: [Client.__init__(proxies), AsyncClient.__init__(proxies)],
     remedy: 'Upgrade the package that makes the call, or pass proxy instead.', evidence: measured, cite: the wheels of 0.27.2 and 0.28.0}
  - {package: opencv-python, gone: '4.8.0.76', names: [cv2.dnn.DictValue],
     remedy: 'Files of two OpenCV releases are usually mixed: uninstall every opencv package, delete the cv2 folder and install only one.',
     evidence: measured, cite: 'the wheels of 4.8.0.74 and 4.8.0.76; opencv/opencv-python#884, bytedance/Dolphin#38'}
  - {package: matplotlib, gone: '3.10', names: [FigureCanvas*Agg.tostring_rgb],
     remedy: 'Call buffer_rgba instead, which gives four channels.', evidence: measured, cite: the wheels of 3.9.4 and 3.10.0}
  - {package: pandas, gone: '2.0', names: [DataFrame.append, DataFrame.iteritems, Series.iteritems, pandas.Int64Index,
     pandas.core.indexes.numeric], remedy: Write pd.concat for append and items for iteritems., evidence: measured,
     cite: the wheels of 1.5.3 and 2.0.0}
  - {package: typing-extensions, since: '4.5', names: [typing_extensions.deprecated], evidence: measured, cite: the wheels of 4.4.0 and 4.5.0}
  - {package: typing-extensions, since: '4.6', names: [typing_extensions.TypeAliasType], evidence: measured,
     cite: the wheels of 4.5.0 and 4.6.0}
  - {package: typing-extensions, since: '4.10', names: [typing_extensions.TypeIs], evidence: measured, cite: the wheels of 4.9.0 and 4.10.0}
  - {package: typing-extensions, since: '4.14', names: [typing_extensions.Sentinel], evidence: measured,
     cite: the wheels of 4.13.2 and 4.14.0}
  - {package: urllib3, gone: '2.0', names: [urllib3.util.ssl_.DEFAULT_CIPHERS, urllib3.contrib.appengine, '*__init__(method_whitelist)'],
     remedy: Upgrade the package that uses the name., evidence: measured, cite: the wheels of 1.26.20 and 2.0.0}

# Changes that show as an error of another shape.
errors:
  - {package: python, gone: '3.11', pattern: 'mutable default <class ''(?:fairseq|hydra)[\w.]{1,100}''> for field \w+ is not allowed',
     message: Python 3.11 refuses the dataclass defaults that fairseq and older releases of Hydra declare., evidence: reported,
     cite: 'facebookresearch/fairseq#5012, facebookresearch/fairseq#5369'}
  - {package: numpy, gone: '2.0', pattern: 'np\.\w{1,30}`? was removed in the NumPy 2\.0 release',
     message: The code uses a name that NumPy 2.0 removed.,
     remedy: 'Upgrade the package that uses the name, or write the replacement that the error gives.', evidence: measured,
     cite: the wheels of 1.26.4 and 2.0.0}
  - {package: setuptools, gone: '59.6', pattern: 'module ''(?:setuptools\._)?distutils'' has no attribute ''version''',
     message: The TensorBoard support of torch 1.10 and earlier expects setuptools to have loaded distutils.version., evidence: reported,
     cite: 'pytorch/pytorch#69894, Project-MONAI/MONAI#4530'}
  - {package: transformers, since: '4.43',
     pattern: 'must be a dictionary with (?:with )?two fields, `?type`? and `?factor`?, got \{[^}]{0,250}llama3',
     message: This transformers release does not know the RoPE settings of Llama 3.1 and later models., evidence: measured,
     cite: the wheels of 4.42.4 and 4.43.0}
  - {package: datasets, since: '2.14.6', pattern: 'Loading a dataset cached in a LocalFileSystem is not supported',
     message: This datasets release mistakes the local disk for a remote one under a newer fsspec., evidence: measured,
     cite: the wheels of 2.14.5 and 2.14.6}
  - {package: datasets, gone: '4.0', pattern: 'Dataset scripts are no longer supported, but found [\w./-]{1,200}\.py',
     message: 'The data set is loaded by a script, which datasets no longer runs.',
     remedy: Load a copy of the data set that is stored as plain data files., evidence: measured, cite: the wheels of 3.6.0 and 4.0.0}
  - {package: torch, gone: '2.6', pin: false, pattern: 'In PyTorch 2\.6, we changed the default value of the `?weights_only`? argument',
     message: 'The checkpoint holds more than weights, and torch.load now refuses such files by default.',
     remedy: 'Pass weights_only=False to torch.load, but only for a file that you trust, since loading it can run code.', evidence: measured,
     cite: the wheels of 2.5.1 and 2.6.0}
  - {package: torch, since: '2.6', pattern: 'we now require users to upgrade torch to at least v2\.6',
     message: 'From 4.52, transformers refuses to load pickled weights with an older torch, for security.',
     remedy: Load a safetensors copy of the weights instead., evidence: measured,
     cite: 'the transformers wheels of 4.51.3, 4.52.0 and 4.52.1'}
  - {package: torchaudio, gone: '2.9', pin: false, pattern: 'Error: TorchCodec is required for (?:load|save)_with_torchcodec',
     message: 'torchaudio now reads and writes audio through TorchCodec, which cannot be imported.',
     remedy: Install the torchcodec release that matches torch., evidence: measured, cite: the wheels of 2.8.0 and 2.9.0}
  - {package: keras, gone: '3.0', pin: false,
     pattern: 'Your currently installed version of Keras is Keras 3, but this is not yet supported in Transformers',
     message: The TensorFlow models of transformers need Keras 2.,
     remedy: 'Install tf-keras, which is the way out on TensorFlow 2.16 and later.', evidence: vendor,
     cite: 'huggingface/transformers#27377, huggingface/transformers#36410'}
  - {package: jax, gone: '0.6', pattern: 'jax\.tree_\w{1,12} was removed in JAX v0\.6\.0',
     message: The code calls a tree function that JAX 0.6 removed from its top level.,
     remedy: 'Use the function in jax.tree instead, such as jax.tree.map.', evidence: measured, cite: the wheels of 0.5.3 and 0.6.0}
  - {package: paddle, gone: '3.3', pin: false, pattern: 'ConvertPirAttribute2RuntimeAttribute not support \[pir::ArrayAttribute<pir::DoubleAttribute>\]',
     message: Paddle 3.3.0 and 3.3.1 have a bug in CPU inference with oneDNN.,
     remedy: 'Turn oneDNN off, which in PaddleOCR is enable_mkldnn=False, or install Paddle 3.2.2.', evidence: reported,
     cite: 'PaddlePaddle/Paddle#77340, PaddlePaddle/Paddle#79749'}
  - {package: paddleocr, gone: '3.0', pattern: 'ValueError: Unknown argument: (?:show_log|use_gpu)\b',
     message: PaddleOCR 3 no longer takes this argument of PaddleOCR 2., remedy: 'Drop show_log, and pass device in place of use_gpu.',
     evidence: measured, cite: the wheels of 2.10.0 and 3.0.0; PaddlePaddle/PaddleOCR#15751}
  - {package: paddlex, gone: '3.2', pattern: 'PaddlePredictorOption\.__init__\(\) takes 1 positional argument but 2 were given',
     message: PaddleOCR 3.1 and earlier pass a model name that PaddleX 3.2 no longer takes., remedy: Upgrade PaddleOCR to 3.2 or later.,
     evidence: measured, cite: the wheels of 3.1.4 and 3.2.0; the paddleocr wheels of 3.1.1 and 3.2.0}
  - {package: pydantic, gone: '2.0', pattern: 'BaseSettings`? has been moved to the `?pydantic-settings`? package',
     message: 'The code imports BaseSettings, which pydantic 2 no longer holds.',
     remedy: Install pydantic-settings and import BaseSettings from pydantic_settings., evidence: measured,
     cite: the wheels of 1.10.27 and 2.0}
  - {package: pydantic, gone: '2.11', pattern: 'if "const" in schema:[\s^~]{1,200}TypeError: argument of type ''bool'' is not',
     message: pydantic 2.11 writes schemas that an older Gradio client cannot read., remedy: Upgrade Gradio., evidence: measured,
     cite: the wheels of 2.10.6 and 2.11.0; rsxdalv/TTS-WebUI#465}
  - {package: starlette, gone: '1.0', pattern: 'starlette[/\\]templating\.py[\s\S]{0,1500}?unhashable type: ''dict''',
     message: 'The caller, often an older Gradio, passes the arguments of TemplateResponse in an order that Starlette dropped.',
     evidence: measured, cite: the wheels of 0.52.1 and 1.0.0; lllyasviel/Fooocus#4180}
  - {package: librosa, gone: '0.10',
     pattern: 'TypeError: (?:(?:mel|melspectrogram|mfcc)\(\) takes 0 positional arguments but|resample\(\) takes 1 positional argument but
     3)', message: librosa now takes these arguments by keyword only., remedy: 'Name the arguments, as in mel(sr=sr, n_fft=n_fft).',
     evidence: measured, cite: the wheels of 0.9.2 and 0.10.0}
  - {package: pyyaml, gone: '6.0', pattern: 'load\(\) missing 1 required positional argument: ''Loader''',
     message: yaml.load now needs to be told which loader to use., remedy: Call yaml.safe_load instead., evidence: measured,
     cite: the wheels of 5.4.1 and 6.0}
  - {package: urllib3, gone: '2.0', pattern: 'ImportError: urllib3 v2(?:\.0)? only supports OpenSSL 1\.1\.1',
     message: This Python was built with an OpenSSL that is too old for urllib3 2., evidence: measured, cite: the wheels of 1.26.20 and 2.0.0}
