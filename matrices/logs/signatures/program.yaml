# Errors in the program, its data or its settings, which no upgrade cures. docs/reference/log-rules.md describes the format.
- {pattern: 'mat1 and mat2 shapes cannot be multiplied',
   framework: torch, code: program-error, symptom: true,
   message: "A linear layer or a matrix product got an input of the wrong width.",
   remedy: "Print the input's shape, and make its last dimension equal the layer's `in_features`.",
   cite: "torch 2.7.1 wheel"}
- {pattern: '(?:The size of tensor a \(\d+\) must match the size of tensor b|Sizes of tensors must match except in dimension|Expected
     input batch_size \(\d+\) to match target)',
   needles: ["size", "Sizes"], framework: torch, code: program-error, symptom: true,
   message: "Two tensors that the program combines have different shapes.",
   remedy: "Print both shapes at the last line of your code in the traceback, and check the input size and the number of classes.",
   cite: "torch 2.7.1 wheel"}
- {pattern: 'shape ''\[[^\]\n]{0,80}\]'' is invalid for input of size \d',
   framework: torch, code: program-error, symptom: true,
   message: "The program reshapes a tensor to a shape with another number of elements.",
   remedy: "Check that the input's size is the one that the model is configured for.",
   cite: "torch 2.7.1 wheel"}
- {pattern: 'Given groups=\d+, weight of size \[',
   framework: torch, code: program-error, symptom: true,
   message: "A convolution got an input that does not fit its weights, usually with the wrong number of channels.",
   remedy: "Pass images as batch, channels, height and width, and convert grey or RGBA images to the channels that the model expects.",
   cite: "torch 2.7.1 wheel"}
- {pattern: 'stack expects each tensor to be equal size, but got',
   framework: torch, code: program-error, symptom: true,
   message: "The samples of a batch have different shapes.",
   remedy: "Resize or pad them to one shape, or give the data loader a `collate_fn`.",
   cite: "torch 2.7.1 wheel"}
- {pattern: '(?:Expected all tensors to be on the same device|Expected \w+\.is_cuda\(\) to be true, but got false|Input type
     \(torch\.\w+\) and weight type \(torch\.cuda\.|Input type \(torch\.cuda\.\w+\) and weight type \(torch\.(?!cuda))',
   needles: ["Expected", "Input"], framework: torch, code: program-error, symptom: true,
   message: "The model and its inputs are not all on the same device.",
   remedy: "Move the model and every input with `.to(device)`, and keep the result for tensors.",
   cite: "SamLynnEvans/Transformer#30, MzeroMiko/VMamba#13, torch 2.7.1 wheel"}
- {pattern: 'device type tensor to numpy\. Use Tensor\.cpu\(\)',
   framework: torch, code: program-error, symptom: true,
   message: "The program hands a GPU tensor to NumPy.",
   remedy: "Call `.detach().cpu()` on the tensor first.",
   cite: "torch 2.7.1 wheel"}
- {pattern: '(?:Error: expected scalar type \w+ but found|mat1 and mat2 must have the same dtype|Input type \(torch\.cuda\.\w+\) and
     weight type \(torch\.cuda\.)',
   needles: ["scalar", "mat1", "Input"], framework: torch, code: program-error, symptom: true,
   message: "An operator got tensors of different data types.",
   remedy: "Convert the input to the model's type, as with `.float()`, and class labels with `.long()`.",
   cite: "torch 2.7.1 wheel"}
- {pattern: '(?:Assertion .?(?:t|cur_target) >= 0 && (?:t|cur_target) < n_classes.? failed|Error: Target -?\d+ is out of bounds|The value
     of label(?:\[\d+\])? expected >= 0 and < \d)',
   needles: ["n_classes", "Target", "label"], code: program-error, symptom: true,
   message: "A label lies outside the model's range of classes.",
   remedy: "Number the labels from 0, and set the number of classes to the largest label plus one.",
   cite: "layumi/Person_reID_baseline_pytorch#372, PaddlePaddle/PaddleClas#3137, torch 2.7.1 wheel"}
- {pattern: '(?:Error: index out of range in self|Id should smaller than \d+ but received an id value: \d{1,8}\b)',
   needles: ["index", "smaller"], code: program-error, symptom: true,
   message: "An index is larger than the table that it looks into, often a token or a position in an embedding.",
   remedy: "Use the model's own tokenizer, and cut the input to the model's greatest length.",
   cite: "PaddlePaddle/PaddleNLP#8207, torch 2.7.1 wheel"}
- {pattern: 'device-side assert triggered',
   code: program-error, symptom: true, follows: true,
   message: "A check inside a GPU kernel failed, most often for a label or an index that is out of range.",
   remedy: "Run one batch on the CPU, or set `CUDA_LAUNCH_BLOCKING=1`, to see which operator fails.",
   cite: "milesial/Pytorch-UNet#258"}
- {pattern: 'CUDA error(?::|\s?\(10?1?\)[:,]) invalid device ordinal',
   code: program-error, symptom: true,
   message: "The program asks for a GPU number that does not exist. The visible cards are numbered from 0.",
   remedy: "Correct the device number, and start no more processes than there are visible GPUs.",
   cite: "JuliaGPU/CUDAdrv.jl#245, ZhaoJ9014/face.evoLVe#58"}
- {pattern: 'Error\(s\) in loading state_dict for \w',
   framework: torch, code: program-error, symptom: true,
   message: "The checkpoint's names or shapes do not fit the model that was built.",
   remedy: "Build the model with the checkpoint's own configuration and number of classes, and check for a `module.` prefix in the
     names.",
   cite: "torch 2.7.1 wheel"}
- {pattern: '(?:PytorchStreamReader failed reading zip archive|Error while deserializing header|UnpicklingError: invalid load key)',
   needles: ["PytorchStreamReader", "deserializing", "UnpicklingError"], code: program-error, symptom: true,
   message: "The checkpoint is cut short or is not a checkpoint, such as a Git LFS pointer.",
   remedy: "Compare its size with the original's, and download it again. In a clone, run `git lfs pull`.",
   cite: "CompVis/stable-diffusion#93, microsoft/OmniParser#34"}
- {pattern: '(?:Error: cannot identify image file|Error: image file is truncated)',
   needles: ["image"], code: program-error, symptom: true,
   message: "An image file is damaged, or is not an image.",
   remedy: "Open each file of the data set once to find it, and replace or remove it.",
   cite: "pillow 10.4.0 wheel"}
- {pattern: '\(-215:Assertion failed\) !(?:_src|ssize|_img)\.empty\(\)',
   code: program-error, symptom: true,
   message: "OpenCV got an empty image, usually because `cv2.imread` could not read the path.",
   remedy: "Print the path, and check that the file exists as seen from the working folder.",
   cite: "ageitgey/face_recognition#933"}
- {pattern: 'An attempt has been made to start a new process before the current process has finished',
   code: program-error, symptom: true,
   message: "The script starts worker processes as it is imported, and each worker imports it again.",
   remedy: "Put the training code under `if __name__ == \"__main__\":`.",
   cite: "ultralytics/ultralytics#21002"}
- {pattern: 'Error: Cannot re-initialize CUDA in forked subprocess',
   framework: torch, code: program-error, symptom: true,
   message: "A forked worker uses the GPU after its parent did.",
   remedy: "Keep GPU work out of the data set's code, or call `torch.multiprocessing.set_start_method(\"spawn\")`.",
   cite: "torch 2.7.1 wheel"}
- {pattern: 'Unicode(?:De|En)codeError: ''(?!utf-8)(?P<codec>[\w-]+)'' codec can.t (?:de|en)code',
   code: program-error, symptom: true,
   message: "Text is read or written in the encoding {codec}, which does not fit it.",
   remedy: "Set `PYTHONUTF8=1`, or pass `encoding=\"utf-8\"` where the file is opened.",
   cite: "hscspring/hcgf#12"}
- {pattern: 'UnicodeDecodeError: ''utf-8'' codec can.t decode',
   code: program-error, symptom: true, follows: true,
   message: "Something that is read as UTF-8 has another encoding, or is not text.",
   remedy: "Check the path, and save the file as UTF-8 or open it with its real encoding.",
   cite: "PaddlePaddle/PaddleOCR#5922"}
- {pattern: 'num_samples should be a positive integer value, but got num_samples=0',
   framework: torch, code: program-error, symptom: true,
   message: "The data set is empty.",
   remedy: "Check the data's path, its folder layout and the file endings that the program looks for.",
   cite: "torch 2.7.1 wheel"}
- {pattern: 'Expected more than 1 value per channel when training, got input size (?:torch|\[)',
   framework: torch, code: program-error, symptom: true,
   message: "Batch normalisation got a batch of one sample.",
   remedy: "Use a larger batch and `drop_last=True`, or call `model.eval()` for inference.",
   cite: "torch 2.7.1 wheel"}
- {pattern: '(?:does not require grad and does not have a grad_fn|Trying to backward through the graph a second time|has been modified by
     an inplace operation)',
   needles: ["grad_fn", "backward", "inplace"], framework: torch, code: program-error, symptom: true,
   message: "The program has cut, reused or overwritten a part of the graph that the gradients need.",
   remedy: "Compute the loss anew in each step, outside `no_grad`, and replace operations that work in place.",
   cite: "torch 2.7.1 wheel"}
- {pattern: 'Expected to have finished reduction in the prior iteration',
   framework: torch, code: program-error, symptom: true,
   message: "Some parameters took no part in the loss, which distributed training does not expect.",
   remedy: "Freeze those parameters, or pass `find_unused_parameters=True` to DistributedDataParallel.",
   cite: "torch 2.7.1 wheel"}
- {pattern: '(?:environment variable (?:RANK|WORLD_SIZE|MASTER_ADDR|MASTER_PORT) expected, but not set|Error: Default process group has
     not been initialized)',
   needles: ["expected", "Default"], framework: torch, code: program-error, symptom: true,
   message: "The script expects distributed training, but was not started for it.",
   remedy: "Start it with `torchrun --nproc_per_node=1`, or turn its distributed mode off.",
   cite: "torch 2.7.1 wheel"}
- {pattern: '(?:Error: The server socket has failed to listen|RuntimeError: Address already in use)',
   needles: ["socket", "Address"], code: program-error, symptom: true,
   message: "The port on which the job's processes meet is taken, often by another run.",
   remedy: "Stop the other run, or choose another port, as with `--master_port 29501`.",
   cite: "pytorch/pytorch#126510, pytorch/pytorch#72816"}
- {pattern: 'DataLoader worker \(pid\(s\) [\d,\s]{1,200}\) exited unexpectedly',
   framework: torch, code: exception, symptom: true, follows: true,
   message: "A worker of the data loader died. This line does not give the reason.",
   remedy: "Run with `num_workers=0` to see the real error.",
   cite: "torch 2.7.1 wheel"}
- {pattern: 'Blocking queue is killed because the data reader raises an exception',
   framework: paddle, code: program-error, symptom: true, follows: true,
   message: "Paddle's data reader failed, usually on a wrong path or a bad sample.",
   remedy: "Read the first traceback above this one, or run with `num_workers` set to 0.",
   cite: "PaddlePaddle/PaddleOCR#3658, PaddlePaddle/PaddleSeg#1474"}
- {pattern: '(?:\(InvalidArgument\)|InvalidArgumentError:) Broadcast dimension mismatch',
   needles: ["Broadcast"], framework: paddle, code: program-error, symptom: true,
   message: "Two tensors that the program combines have different shapes.",
   remedy: "Compare the shapes in the error with the input size and the number of classes in the configuration.",
   cite: "PaddlePaddle/PaddleDetection#3147"}
- {pattern: 'Error: \(InvalidArgument\) (?!Broadcast dimension|Type of attribute|Pass tensorrt)',
   framework: paddle, code: program-error, symptom: true, follows: true,
   message: "A Paddle operator rejected its input, usually for its shape or data type.",
   remedy: "Compare what the Hint line expected with what it received, and check the data and the configuration.",
   cite: "PaddlePaddle/Paddle#65896"}
- {pattern: '(?:\(NotFound\)|NotFoundError:) Cannot open file',
   needles: ["NotFound"], framework: paddle, code: program-error, symptom: true, follows: true,
   message: "Paddle cannot open a file of the model.",
   remedy: "Check the path, and that the folder holds an exported inference model and not a training checkpoint.",
   cite: "PaddlePaddle/PaddleOCR#3871, PaddlePaddle/Serving#1477"}
- {pattern: 'CERTIFICATE_VERIFY_FAILED\] certificate verify failed',
   code: exception, symptom: true,
   message: "A download failed because the server's certificate has expired, or a proxy has replaced it.",
   remedy: "Get the file from another source that you trust. Behind a proxy, set `SSL_CERT_FILE` and `REQUESTS_CA_BUNDLE` to its
     certificate.",
   cite: "qubvel-org/segmentation_models.pytorch#797, timesler/facenet-pytorch#100"}
- {pattern: '(?:URLError: <urlopen error (?!\[SSL: CERT)|Error: We couldn.t connect to ''http|Exception: No available model hosting
     platforms detected)',
   needles: ["urlopen", "connect", "hosting"], code: exception, symptom: true,
   message: "A model or a data set could not be downloaded.",
   remedy: "Check the network and the proxy settings, or download the files elsewhere and pass their local path.",
   cite: "qubvel-org/segmentation_models.pytorch#144, transformers 4.52.4 and paddlex 3.7.2 wheels"}
- {pattern: '(?:Cannot access gated repo for url http|Error: \S{1,200} is not a local folder and is not a valid model identifier|Error:
     Repo id must be in the form)',
   needles: ["gated", "identifier", "Repo"], code: program-error, symptom: true,
   message: "The model's name is neither a folder here nor a repository that you may read.",
   remedy: "Correct the path or the name. For a gated or private model, ask for access and log in to Hugging Face.",
   cite: "huggingface_hub 0.30.2 and transformers 4.52.4 wheels"}
- {pattern: 'FileNotFoundError: \[Errno 2\] No such file or directory: (?![^\n]*(?:nvcc|ninja|ffmpeg|ffprobe|ptxas|cuda|ldconfig|-packages|\.so\b|''(?:git|gcc|g\+\+|cl|which)''))',
   code: program-error, symptom: true, follows: true, message: "A file that it reads is not there.",
   remedy: "Check the path as seen from the folder in which the program is started, and download what the project asks for."}
- {pattern: 'is not in the [\w:]+ registry', code: program-error, symptom: true, follows: true,
   message: "The configuration names a class that has not been registered.",
   remedy: "Check its spelling, and import the module that defines it, as with `custom_imports`. Install your copy of the toolkit with `-e`."}
- {pattern: 'Attempting to deserialize object on CUDA device \d', framework: torch, code: program-error, symptom: true,
   message: "The checkpoint was saved from a GPU that this machine does not have.", remedy: "Pass `map_location=\"cpu\"` to `torch.load`."}
- {pattern: 'device=cpu \(supported: \{''cuda''\}\)', code: program-error, symptom: true,
   message: "It hands tensors on the CPU to xformers, which has kernels only for the GPU.", remedy: "Move the model and its inputs to the GPU."}
- {pattern: 'INVALID_ARGUMENT : (?:Got invalid dimensions|Invalid rank|Unexpected input data type)', framework: onnxruntime,
   code: program-error, symptom: true, message: "The input has another shape or type than the model was exported with.",
   remedy: "Resize or convert the input, or export the model with dynamic axes."}
