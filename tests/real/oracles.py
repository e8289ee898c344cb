"""What cuobjdump and readelf say of a binary, and the checks of a profile against them."""

import json
import os
import re
import subprocess
from collections import Counter
from pathlib import Path
from typing import Any

from table import CACHE

Binary = dict[str, Any]  # an entry of a profile's "binaries"


def output(*argv: str | Path, check: bool = True) -> str:
    return subprocess.run(argv, text=True, capture_output=True, check=check).stdout


def cudagate(*arguments: str | Path, check: bool = True) -> str:
    return output(Path(os.environ["CUDAGATE_BUILD_DIR"]) / "bin" / "cudagate", *arguments, check=check)


def inspect(root: Path) -> str:
    return cudagate("inspect", f"dir:{root}", "--output", "json")


def binaries_by_path(profile: str) -> dict[str, Binary]:
    return {binary["path"]: binary for binary in json.loads(profile)["binaries"]}


def has_gpu_code(path: Path) -> bool:
    return " .nv_fatbin " in output("readelf", "--section-headers", "--wide", path, check=False)


def listed_by_cuobjdump(path: Path, cuda_major: int) -> Counter[str]:
    """Counts cubins and PTX by architecture. Like the scanner, it passes over the linker's input in __nv_relfatbin."""
    tool = CACHE / ("cuobjdump-13" if cuda_major >= 13 else "cuda-tools") / "bin" / "cuobjdump"
    # It fails on a file without device code.
    listing = output(tool, "--list-elf", "--list-ptx", path, check=False)
    found = re.findall(r"sm_(\d+a?)f?\.(cubin|ptx)$", listing, re.MULTILINE)
    # cuobjdump 12.9 gives a few of cuBLAS's old cubins a suffix that exists only from sm_90 on.
    found = [(re.sub(r"^([3-8]\d)a$", r"\1", sm), kind) for sm, kind in found]
    return Counter(("sm_" if kind == "cubin" else "compute_") + sm for sm, kind in found)


def architectures(binary: Binary, *groups: str) -> set[str]:
    """The names in "common" or "other", spelled as cuobjdump does."""
    code = binary.get("gpuCode", {})
    return {target["name"].removesuffix("f") for group in groups for target in code.get(group, [])}


def dynamic_tags(path: Path) -> list[tuple[str, str]]:
    return re.findall(r"\((\w+)\) .*\[(.*)\]", output("readelf", "--dynamic", "--wide", path))


def disagreements_with_readelf(root: Path, binary: Binary) -> list[str]:
    tags = dynamic_tags(root / binary["path"].lstrip("/"))
    wrong = [tag for tag in ["soname", "rpath", "runpath"] if binary[tag] != dict(tags).get(tag.upper(), "")]
    needed = {value for tag, value in tags if tag == "NEEDED"}
    needed_for_cuda = {name for name in needed if re.match("libcu(da|blas|dnn)|libtorch", name)}
    if not needed_for_cuda <= set(binary["needed"]) <= needed:
        wrong.append("needed")
    return [f"{binary['path']}: {tag}" for tag in wrong]
