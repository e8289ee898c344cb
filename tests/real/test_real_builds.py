"""The scanner and the judge on real builds, with cuobjdump and readelf as oracles. Run by `scripts/test --real`."""

import json
import os
from pathlib import Path

import pytest
from oracles import (
    architectures,
    binaries_by_path,
    cudagate,
    disagreements_with_readelf,
    inspect,
    listed_by_cuobjdump,
    output,
)
from table import CACHE

BUILDS = ["torch-1.6", "torch-2.3", "libtorch-2.10", "torch-cpu", "cuda-compat", "cudnn-8"]


def binaries(build):
    return binaries_by_path(inspect(CACHE / build))


def elf_files(root):
    for directory, _, names in os.walk(root):
        for path in (Path(directory, name) for name in names):
            if path.is_file() and not path.is_symlink():
                with path.open("rb") as file:
                    header = file.read(20)
                if header[:4] == b"\x7fELF" and header[16] in (2, 3) and header[18] == 62:  # x86-64, not an object file
                    yield path


@pytest.mark.parametrize("build", BUILDS)
def test_architectures_agree_with_cuobjdump_library_by_library(build):
    ours = binaries(build)
    files = list(elf_files(CACHE / build))
    assert files
    with_code = 0
    for path in files:
        binary = ours.get(f"/{path.relative_to(CACHE / build)}", {})
        listed = listed_by_cuobjdump(path, cuda_major=13 if build == "libtorch-2.10" else 12)
        assert architectures(binary, "common", "other") == set(listed), path
        for name in architectures(binary, "common"):
            assert listed[name] > binary["gpuCode"]["fatbins"] / 2, path
        with_code += bool(listed)
    assert with_code or build in ["torch-cpu", "cuda-compat"]
    print(f"{build}: {len(files)} ELF files, {with_code} with GPU code")


@pytest.mark.parametrize("build", BUILDS)
def test_dynamic_tags_agree_with_readelf(build):
    ours = binaries(build)
    assert ours
    for binary in ours.values():
        assert not disagreements_with_readelf(CACHE / build, binary)


def test_the_compat_note_and_cudnns_own_dlopens_are_read():
    note = binaries("cuda-compat")["/cuda-compat/libcuda.so.590.48.01"]["compatNote"]
    assert (note["cudaVersion"], note["driverBranches"]) == ("13.1", [535, 550, 570, 575, 580, 590])
    cudnn = binaries("cudnn-8")
    assert len(cudnn["/lib/libcudnn.so.8.9.7"]["opens"]) == 6
    assert "libcudnn_cnn_train.so.8" in cudnn["/lib/libcudnn_cnn_infer.so.8.9.7"]["opens"]
    assert not any(binary["missingSymbols"] for binary in cudnn.values())


@pytest.fixture(scope="module")
def as_image(tmp_path_factory):
    """Packs an environment as /opt/conda in one gzip layer."""

    def pack(build):
        layout = tmp_path_factory.mktemp("image") / "oci"
        output("umoci", "init", "--layout", layout)
        output("umoci", "new", "--image", f"{layout}:1")
        output("umoci", "insert", "--rootless", "--image", f"{layout}:1", CACHE / build, "/opt/conda")
        output("umoci", "config", "--image", f"{layout}:1", "--config.env=PATH=/opt/conda/bin", "--config.cmd=python")
        layouts.append(layout)
        return f"oci:{layout}"

    layouts = []
    yield pack
    output("rm", "-r", *layouts)


def check(image, gpu):
    return json.loads(cudagate("check", image, "--gpu", gpu, "--driver", "535.104.05", "-o", "json", check=False))


def test_the_whole_torch_2_3_environment_gets_no_finding(as_image):
    image = as_image("torch-2.3")
    for gpu in ["V100", "T4", "A100", "L4", "H100"]:
        assert check(image, gpu) == {"verdict": "runs", "findings": []}, gpu


def test_the_cpu_environment_is_rejected(as_image):
    verdict = check(as_image("torch-cpu"), "A100")
    assert verdict["verdict"] == "fails"
    assert [finding["code"] for finding in verdict["findings"]] == ["cpu-only-build"]
