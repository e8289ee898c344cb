"""Each rule on libraries and extensions, on both sides of its boundary. Run by `scripts/test --real boundaries`.

A case changes a real stack, and then asks both the real process and cudagate. They must agree.
"""

import json
import shutil
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path

import observe
import pytest
import roots
from oracles import cudagate, listed_by_cuobjdump
from table import CACHE, STACKS

SITE = "/usr/local/lib/python3.12/site-packages"
A100 = "A100 580.95.05 cdi"


@dataclass(frozen=True)
class Case:
    stack: str
    program: str  # what cudagate judges
    expected: str  # "runs", or "likely" or "fails" with the finding's code
    error: str = ""  # what the real process prints, unless it runs
    probe: str = ""  # appended for the real process, to do what it would do once a GPU had answered
    instead: str = ""  # what the real process runs, if not the program
    pip: list[str] = field(default_factory=list)  # installed over the stack, without dependencies
    aside: str = ""  # a wheel that is unpacked in /opt/aside
    removed: list[str] = field(default_factory=list)  # below site-packages
    env: dict[str, str] = field(default_factory=dict)


MISSING = "cannot open shared object file"
TORCH = Case("torch-2.8-companions", "import torch", "runs", probe="torch.backends.cudnn.version()")
WHISPER = Case("faster-whisper", "import ctranslate2", "runs", probe="import ctypes; ctypes.CDLL('libcublas.so.12')")
ONNX = Case(
    "onnxruntime-gpu",
    "import onnxruntime; onnxruntime.preload_dlls()",
    "runs",
    probe="import ctypes; [ctypes.CDLL(name) for name in ['libcublasLt.so.13', 'libcudart.so.13', 'libcudnn.so.9']]",
)
# TensorFlow's own function for opening a library, so that its RUNPATH counts.
TENSORFLOW = Case(
    "tensorflow-2.19-cuda",
    "import tensorflow",
    "runs",
    probe=f"""
import ctypes
load = ctypes.CDLL('{SITE}/tensorflow/libtensorflow_framework.so.2')._ZN3tsl8internal18LoadDynamicLibraryEPKcPPv
for name in [b'libcudart.so.12', b'libcusolver.so.11', b'libcudnn.so.9']:
    status, handle = ctypes.c_void_p(), ctypes.c_void_p()
    load(ctypes.byref(status), name, ctypes.byref(handle))
    assert handle.value, name""",
)
JAX = Case(
    "jax-cuda12",
    "import jax",
    "runs",
    probe="""
import jax_plugins.xla_cuda12 as plugin
plugin._load_nvidia_libraries()
plugin._import_extensions()
versions = plugin.cuda_versions
assert versions.cudnn_get_version() // 100 >= versions.cudnn_build_version() // 100, 'older cuDNN'""",
)
CUPY_13 = Case(
    "cupy", "import cupy", "runs", probe="cupy.cuda.nvrtc.getVersion()", pip=["cupy-cuda12x==13.6.0", "fastrlock"]
)
CUPY_PATH = f"{SITE}/nvidia/cuda_nvrtc/lib:{SITE}/nvidia/cuda_runtime/lib"
BITSANDBYTES = Case(
    "torch-2.8-companions",
    "import torch, bitsandbytes",
    "runs",
    probe="""
from bitsandbytes import cextension, cuda_specs
specs = cuda_specs.CUDASpecs((8, 0), cuda_specs.get_cuda_version_string(), cuda_specs.get_cuda_version_tuple())
assert cextension.get_cuda_bnb_library_path(specs).exists(), 'no backend'""",
)
# Without its dependencies vLLM cannot be imported, so the real process loads just its core.
VLLM = Case(
    TORCH.stack,
    "import vllm",
    "runs",
    env={"CC": "gcc"},
    instead=f"import torch; torch.ops.load_library('{SITE}/vllm/_C.abi3.so')",
)
ASIDE_CUDNN = {"LD_LIBRARY_PATH": "/opt/aside/nvidia/cudnn/lib"}


def broken(case, expected, error, **changes):
    return replace(case, expected=expected, error=error, **changes)


CASES = {
    "torch": TORCH,
    "torch-without-cusparse": broken(TORCH, "fails missing-library", "libcusparse.so", removed=["nvidia/cusparse"]),
    "torch-older-cudnn-aside": replace(TORCH, aside="nvidia-cudnn-cu12==9.1.0.70"),
    "torch-older-cudnn-on-path": broken(
        TORCH,
        "likely library-mix",
        "cuDNN version incompatibility",
        aside="nvidia-cudnn-cu12==9.1.0.70",
        env=ASIDE_CUDNN,
    ),
    "torchvision": Case(TORCH.stack, "import torchvision", "runs"),
    "torchvision-for-2.5": Case(
        TORCH.stack, "import torchvision", "fails abi-mismatch", "nms does not exist", pip=["torchvision==0.20.1"]
    ),
    "torchaudio": Case(TORCH.stack, "import torchaudio", "runs"),
    "torchaudio-for-2.6": Case(
        TORCH.stack, "import torchaudio", "fails abi-mismatch", "undefined symbol", pip=["torchaudio==2.6.0"]
    ),
    "torchaudio-for-2.6-unused": replace(TORCH, pip=["torchaudio==2.6.0"]),
    "xformers": Case(
        TORCH.stack, "import xformers", "runs", probe="assert xformers._has_cpp_library", pip=["xformers==0.0.32.post1"]
    ),
    "xformers-for-2.5": Case(
        TORCH.stack,
        "import xformers",
        "likely abi-mismatch",
        "AssertionError",
        probe="assert xformers._has_cpp_library",
        pip=["xformers==0.0.28.post3"],
    ),
    "vllm": replace(VLLM, pip=["vllm==0.10.2"]),
    "vllm-for-2.6": broken(VLLM, "fails abi-mismatch", "undefined symbol", pip=["vllm==0.8.5"]),
    "bitsandbytes": replace(BITSANDBYTES, pip=["bitsandbytes==0.45.3"]),
    "bitsandbytes-before-cuda-12.8": broken(
        BITSANDBYTES, "likely missing-library", "no backend", pip=["bitsandbytes==0.45.2"]
    ),
    "ctranslate2": WHISPER,
    "ctranslate2-off-path": broken(WHISPER, "likely missing-library", MISSING, env={"LD_LIBRARY_PATH": ""}),
    "ctranslate2-without-cublas": broken(WHISPER, "likely missing-library", MISSING, removed=["nvidia/cublas"]),
    "onnxruntime": ONNX,
    "onnxruntime-without-preload": broken(ONNX, "likely missing-library", MISSING, program="import onnxruntime"),
    "tensorflow": TENSORFLOW,
    "tensorflow-cudnn-8": broken(
        TENSORFLOW, "likely missing-library", "libcudnn.so.9", pip=["nvidia-cudnn-cu12==8.9.7.29"]
    ),
    "jax-cudnn-9.10": replace(JAX, pip=["nvidia-cudnn-cu12==9.10.2.21"]),
    "jax-cudnn-9.8": broken(JAX, "likely missing-library", "older cuDNN", pip=["nvidia-cudnn-cu12==9.8.0.87"]),
    "cupy-14": replace(CUPY_13, pip=[]),
    "cupy-13-on-path": replace(CUPY_13, env={"LD_LIBRARY_PATH": CUPY_PATH}),
    "cupy-13-off-path": broken(CUPY_13, "likely missing-library", MISSING),
}


@pytest.fixture(scope="module")
def changed_stack():
    """Gives a copy of a stack that shares its files. Only one stack stays installed at a time."""
    installed = []

    def change(case):
        base = STACKS[case.stack]
        if installed != [base]:
            release(installed)
            roots.install(base)
            installed.append(base)
        copy = replace(base, name="changed", env=base.env | case.env)
        roots.remove(copy)
        roots.run("cp", "--archive", "--link", base.root, copy.root)
        python = f"--python={copy.root}/usr/local/bin/python"
        if case.pip:
            roots.install_alone(python, *case.pip)
        if case.aside:
            roots.install_alone(python, f"--target={copy.root}/opt/aside", case.aside)
        for path in case.removed:
            shutil.rmtree(f"{copy.root}{SITE}/{path}")
        return copy

    yield change
    roots.delete(CACHE / "stacks/changed")
    release(installed)


def release(installed):
    while installed:
        roots.release(installed.pop())


def judged(stack, program, node):
    gpu, driver, runtime = node.split()
    variables = [f"--env={name}={value}" for name, value in stack.environment.items()]
    flags = [f"--gpu={gpu}", f"--driver={driver}", f"--runtime={runtime}", *variables, "--output=json"]
    verdict = json.loads(cudagate("check", f"dir:{stack.root}", *flags, "--", "python", "-c", program, check=False))
    outcome = "likely" if verdict.get("likelyFails") else verdict["verdict"]
    return " ".join([outcome, *[finding["code"] for finding in verdict["findings"][:1]]])


def ran(stack, program, **options):
    with tempfile.TemporaryDirectory(dir=CACHE, prefix="boundary.") as scratch:
        return observe.run(stack, Path(scratch), ["python", "-c", program], {}, **options)


@pytest.mark.parametrize("name", CASES)
def test_the_verdict_agrees_with_the_real_process(changed_stack, name):
    case = CASES[name]
    stack = changed_stack(case)
    process = ran(stack, case.instead or f"{case.program}\n{case.probe}")
    assert (process.returncode != 0) == bool(case.error), process.stderr[-2000:]
    assert case.error in process.stderr
    assert judged(stack, case.program, A100) == case.expected


@pytest.mark.parametrize("version", ["9.10.2.21", "9.11.0.98"])
def test_cudnn_is_unfit_for_volta_where_cuobjdump_finds_no_code(changed_stack, version):
    stack = changed_stack(replace(JAX, pip=[f"nvidia-cudnn-cu12=={version}"]))
    has_code = "sm_70" in listed_by_cuobjdump(Path(f"{stack.root}{SITE}/nvidia/cudnn/lib/libcudnn_cnn.so.9"), 12)
    assert has_code == version.startswith("9.10.")
    assert judged(stack, JAX.program, "V100 580.95.05 cdi") == ("runs" if has_code else "likely library-unfit")


STUBS = "/usr/local/cuda/lib64/stubs"
MOUNTED = "/usr/local/nvidia/lib64"
CUDA_ERROR_STUB_LIBRARY = 34
CUDA_ERROR_NO_DEVICE = 100


@pytest.mark.parametrize(
    ("directories", "result"),
    [
        ([], MISSING),
        ([MOUNTED], CUDA_ERROR_NO_DEVICE),
        ([STUBS, MOUNTED], CUDA_ERROR_STUB_LIBRARY),
        ([MOUNTED, STUBS], CUDA_ERROR_NO_DEVICE),
    ],
)
def test_the_driver_is_found_where_the_real_loader_finds_it(changed_stack, tmp_path, directories, result):
    path = ":".join([*directories, STACKS[WHISPER.stack].env["LD_LIBRARY_PATH"]])
    stack = changed_stack(replace(WHISPER, env={"LD_LIBRARY_PATH": path}))
    toolkit = roots.install_conda(tmp_path, "/toolkit", ["cuda-driver-dev_linux-64=12.9"])
    Path(f"{stack.root}{STUBS}").mkdir(parents=True)
    shutil.copy(toolkit / "targets/x86_64-linux/lib/stubs/libcuda.so", f"{stack.root}{STUBS}/libcuda.so.1")
    verdict = judged(stack, WHISPER.program, "A100 580.95.05 plain")
    # As GKE does: the driver is mounted, and the loader is not told.
    shutil.copytree(observe.DRIVER, f"{stack.root}{MOUNTED}", symlinks=True)
    process = ran(stack, "import ctypes; print(ctypes.CDLL('libcuda.so.1').cuInit(0))", driver=stack.root / "mnt")
    assert str(result) in process.stdout + process.stderr
    assert verdict == ("runs" if result == CUDA_ERROR_NO_DEVICE else "fails driver-not-found")
