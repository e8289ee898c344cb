"""The probe on NVIDIA's real NVML, as far as it gets without a GPU. Run by `scripts/test --real`."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from oracles import output
from table import CACHE

SOURCE = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ["CUDAGATE_BUILD_DIR"]) / "bin/cudagate"
DEBIAN = CACHE / "debian-nvml"
NOT_LOADED = "nvmlInit_v2: Driver Not Loaded (9)"

needs_no_driver = pytest.mark.skipif(Path("/proc/driver/nvidia").exists(), reason="this machine's driver is loaded")


@pytest.fixture
def library():
    (path,) = DEBIAN.glob("usr/lib/*/nvidia/current/libnvidia-ml.so.*.*")
    return path


def complaint(*argv):
    process = subprocess.run(argv, capture_output=True, text=True)
    assert (process.returncode, process.stdout) == (3, ""), process.stderr
    return process.stderr


def test_it_exports_every_function_that_the_plugin_calls(library):
    called = set(re.findall(r"\bX\((nvml\w+)", (SOURCE / "machine/nvml_api.h").read_text()))
    assert "nvmlInit_v2" in called
    assert called <= set(output("nm", "--dynamic", "--defined-only", "--just-symbols", library).split())


@needs_no_driver
def test_it_loads_from_debians_directory():
    assert NOT_LOADED in complaint(PROGRAM, "probe", "--host-root", DEBIAN)


@needs_no_driver
def test_it_loads_from_where_only_the_hosts_cache_knows(library, tmp_path):
    for directory in ["etc", "elsewhere"]:
        (tmp_path / directory).mkdir()
    shutil.copy(library, tmp_path / "elsewhere")
    (tmp_path / "etc/ld.so.conf").write_text("/elsewhere\n")
    output("unshare", "--map-root-user", "/sbin/ldconfig", "-r", tmp_path)
    assert NOT_LOADED in complaint(PROGRAM, "probe", "--host-root", tmp_path)


@needs_no_driver
def test_it_loads_with_only_the_libraries_of_the_container_image(tmp_path):
    shutil.copy(PROGRAM, tmp_path)
    shutil.copytree(DEBIAN, tmp_path / "host", symlinks=True)
    output("bash", "-ec", 'source "$0"; copy_libraries "$@"', SOURCE / "scripts/lib/oci.sh", tmp_path, PROGRAM)
    inside = ["unshare", "--map-root-user", f"--root={tmp_path}"]
    assert NOT_LOADED in complaint(*inside, "/cudagate", "probe", "--host-root", "/host")
