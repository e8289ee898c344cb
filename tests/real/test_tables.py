"""What real compilers and torch wheels support, against the records that the unit tests hold our tables to.

Run by `scripts/test --real tables`. CUDAGATE_RECORD=1 rewrites the records.
"""

import ctypes
import json
import os
import re
import subprocess
import sys

import pytest
import roots
from oracles import binaries_by_path, inspect
from table import CACHE, DATA

RECORD = os.environ.get("CUDAGATE_RECORD") == "1"

COMPILERS = {
    "11.7": ["nvidia-cuda-nvcc-cu11==11.7.99", "nvidia-cuda-nvrtc-cu11==11.7.99"],
    "11.8": ["nvidia-cuda-nvcc-cu11==11.8.89", "nvidia-cuda-nvrtc-cu11==11.8.89"],
    **{
        release: [f"nvidia-cuda-nvcc-cu12=={release}.*", f"nvidia-cuda-nvrtc-cu12=={release}.*"]
        for release in ["12.1", "12.6", "12.8", "12.9"]
    },
    **{
        release: [f"nvidia-cuda-nvcc=={release}.*", f"nvidia-cuda-nvrtc=={release}.*"]
        for release in ["13.0", "13.3", "13.4"]
    },
}
DISCRETE_GPUS = [35, 37, 50, 52, 60, 61, 70, 75, 80, 86, 89, 90, 100, 103, 107, 120, 121]
# The last patch of each release that fixes suggest, from the first whose wheel on PyPI states its CUDA.
TORCHES = [
    *["1.13.1", "2.0.1", "2.1.2", "2.2.2", "2.3.1", "2.4.1", "2.5.1", "2.6.0", "2.7.1", "2.8.0", "2.9.1"],
    *["2.10.0", "2.11.0", "2.12.1", "2.13.0", "2.14.1", "2.15.0", "2.16.0"],
]


@pytest.fixture
def root(tmp_path):
    # A name of its own, or ctypes would hand back the NVRTC that it loaded from that path before.
    path = CACHE / "stacks" / tmp_path.name
    yield path
    roots.delete(path)
    roots.remove_downloads()


def agrees_with_record(file, key, seen):
    path = DATA / "tables" / file
    records = json.loads(path.read_text())
    if RECORD:
        records[key] = seen
        path.write_text("{\n" + ",\n".join(f'  "{name}": {json.dumps(row)}' for name, row in records.items()) + "\n}\n")
    assert seen == records[key]


def known_to_ptxas(ptxas):
    def knows(sm):
        answer = subprocess.run([ptxas, f"--gpu-name=sm_{sm}", "--version"], capture_output=True, text=True)
        return "is not defined for option 'gpu-name'" not in answer.stderr

    return list(filter(knows, DISCRETE_GPUS))


def known_to_nvrtc(path):
    nvrtc, count = ctypes.CDLL(path), ctypes.c_int()
    assert nvrtc.nvrtcGetNumSupportedArchs(ctypes.byref(count)) == 0
    architectures = (ctypes.c_int * count.value)()
    assert nvrtc.nvrtcGetSupportedArchs(architectures) == 0
    return [sm for sm in DISCRETE_GPUS if sm in architectures]


@pytest.mark.parametrize("release", COMPILERS)
def test_compilers_state_their_release_and_know_the_recorded_gpus(root, release):
    roots.install_alone(f"--python={sys.executable}", f"--target={root}", *COMPILERS[release])
    stated = {path: binary["release"] for path, binary in binaries_by_path(inspect(root)).items() if binary["release"]}
    assert set(stated.values()) == {release}
    [ptxas] = [root / path[1:] for path in stated if path.endswith("/ptxas")]
    [nvrtc] = [root / path[1:] for path in stated if "/libnvrtc.so" in path]
    assert known_to_ptxas(ptxas) == known_to_nvrtc(nvrtc)
    agrees_with_record("compilers.json", release, known_to_ptxas(ptxas))


def has_wheel(version, python):
    flags = [f"--python={sys.executable}", f"--python-version=3.{python}", "--no-deps", "--only-binary=:all:"]
    command = [CACHE / "uv/bin/uv", "pip", "compile", "--no-cache", *flags, "-"]
    return subprocess.run(command, input=f"torch=={version}", capture_output=True, text=True).returncode == 0


@pytest.mark.parametrize("version", TORCHES)
def test_torch_on_pypi_has_the_recorded_code_and_pythons(root, version):
    pythons = [python for python in range(8, 17) if has_wheel(version, python)]
    roots.install_alone(
        f"--python={sys.executable}", f"--python-version=3.{pythons[0]}", f"--target={root}", f"torch=={version}"
    )
    name = re.search("__version__ = '(.*)'", (root / "torch/version.py").read_text())[1]
    # What torch.cuda.get_arch_list() would give.
    lists = re.findall(
        rb"(?:sm_\d+ ){3,}(?:(?:sm|compute)_\d+ ?)+", (root / "torch/lib/libtorch_python.so").read_bytes()
    )
    agrees_with_record("torch-wheels.json", name, {"targets": lists[0].decode(), "pythons": [pythons[0], pythons[-1]]})
