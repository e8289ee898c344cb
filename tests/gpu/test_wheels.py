"""Real wheels on this machine's GPU, against cudagate's verdict for this machine. Run by `scripts/test --gpu`.

CUDAGATE_KEEP_STACKS=1 leaves the roots installed.
"""

import ctypes
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
import roots
from observe import RUN_IN_ROOT, TIME_LIMIT, ending
from oracles import cudagate
from table import CACHE, STACKS

# Each needs no weights, runs a kernel, and cannot fall back to the CPU, so it succeeds only if the GPU ran it.
SCRIPTS = {
    "torch-1.13": "train_torch.py",
    "torch-2.8-companions": "train_vision.py",
    "torch-2.16-companions": "train_vision.py",
    "tensorflow-2.19-cuda": "train_tensorflow.py",
    "jax-cuda12": "train_jax.py",
    "jax-cuda13": "train_jax.py",
    "cupy": "sum_cupy.py",
    "cudf": "sum_cudf.py",
    "paddle": "train_paddle.py",
    "xformers-bitsandbytes": "quantize_bitsandbytes.py",
    "xgboost-1.7": "train_xgboost.py",
}
INITIALIZE_CUDA = "import ctypes; print(ctypes.CDLL('libcuda.so.1').cuInit(0))"


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    """A directory with the libraries of the machine's driver, and none of the system's that lie beside them."""
    # This also makes /dev/nvidia-uvm, which a machine may lack until CUDA is first used.
    ctypes.CDLL("libcuda.so.1").cuInit(0)
    mapped = Path("/proc/self/maps").read_text().split()
    libcuda = next(Path(word) for word in mapped if "/libcuda.so." in word)
    version = json.loads(cudagate("probe", "--output", "json"))["driverVersion"]
    assert libcuda.name == f"libcuda.so.{version}", "the loader prefers another libcuda to the driver's own"
    directory = tmp_path_factory.mktemp("driver")
    for library in libcuda.parent.glob(f"*.so.{version}"):
        shutil.copy(library, directory)
    roots.run("ldconfig", "-n", directory)
    (directory / "libcuda.so").symlink_to(libcuda.name)
    yield directory
    roots.delete(directory)


@pytest.fixture(params=SCRIPTS)
def stack(request):
    stack = STACKS[request.param]
    try:
        roots.install(stack)
        yield stack
    finally:
        if os.environ.get("CUDAGATE_KEEP_STACKS") != "1":
            roots.remove(stack)
            roots.remove_downloads()


def assignments(stack):
    return [f"{name}={value}" for name, value in stack.environment.items()]


def run_on_gpu(stack, driver, argv):
    with tempfile.TemporaryDirectory(dir=CACHE, prefix="gpu.") as scratch:
        limited = ["timeout", "--kill-after=10", str(TIME_LIMIT), *argv]
        return subprocess.run(
            [RUN_IN_ROOT, "--gpu", stack.root, driver, scratch, *assignments(stack), *limited],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )


def verdict_on_this_machine(stack, argv):
    # The root gets the driver through the loader's cache, as under CDI, whatever runtime the machine has.
    flags = ["--runtime=cdi", "--output=json", *(f"--env={assignment}" for assignment in assignments(stack))]
    return json.loads(cudagate("check", f"dir:{stack.root}", *flags, "--", *argv, check=False))


def test_it_fails_exactly_if_the_verdict_expects_it_to(driver, stack):
    # Otherwise a root that cannot reach the GPU would confirm every rejection.
    control = run_on_gpu(stack, driver, ["python", "-c", INITIALIZE_CUDA])
    assert control.stdout.strip() == "0", f"cuInit fails in the root: {ending(control)}"

    argv = ["python", f"/app/{SCRIPTS[stack.name]}"]
    verdict = verdict_on_this_machine(stack, argv)
    process = run_on_gpu(stack, driver, argv)
    print(f"{stack.name}: {ending(process)}\ncudagate: {json.dumps(verdict, indent=2)}")
    assert verdict["verdict"] != "unknown"
    assert process.returncode not in (124, 137), "it was killed, which confirms no verdict"
    expected_to_fail = verdict["verdict"] == "fails" or verdict.get("likelyFails", False)
    assert (process.returncode != 0) == expected_to_fail, process.stderr[-2000:]
