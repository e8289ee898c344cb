"""Installs a real stack in a root like that of python:slim. Needs root, and `install_stack_tools` of builds.sh.

Roots are hard links into shared downloads, so nothing may write to a root's file in place.
"""

import argparse
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from table import CACHE, DATA, STACKS, Stack

DEBIAN = CACHE / "stack-base"
DOWNLOADS = CACHE / "stack-downloads"
# The table pins only what it names. This pins their dependencies on PyPI, so that the records stay true.
RELEASED_BEFORE = "2026-12-26T00:00:00Z"


def run(*argv: str | Path, **env: str) -> None:
    subprocess.run(argv, check=True, stdout=subprocess.DEVNULL, env=os.environ | env)


def delete(path: Path) -> None:
    run("rm", "-rf", "--one-file-system", path)


def make_debian() -> None:
    if DEBIAN.exists():
        return
    partial = DEBIAN.with_suffix(".partial")
    delete(partial)
    # Wheels expect these two libraries of the system.
    run("debootstrap", "--variant=minbase", "--include=ca-certificates,libgomp1,libnuma1", "bookworm", partial)
    for directory in ["dev", "var/cache/apt", "var/lib/apt/lists"]:
        delete(partial / directory)
        (partial / directory).mkdir()
    # A container runtime supplies these, and debootstrap copied the host's.
    (partial / "etc/resolv.conf").write_text("")
    (partial / "etc/hostname").write_text("")
    (partial / "etc/hosts").write_text("127.0.0.1 localhost\n")
    partial.rename(DEBIAN)


def install_conda(root: Path, prefix: str, specs: list[str]) -> Path:
    """Returns the environment's directory. Its files name `prefix`, where it lies when seen from inside the root."""
    directory = root / prefix.lstrip("/")
    delete(directory)
    run(
        *["micromamba", "create", "--yes", "--quiet", "--log-level=error", "--no-pyc"],
        *[f"--prefix={directory}", f"--relocate-prefix={prefix}", "--override-channels", "--channel=conda-forge"],
        *specs,
        CONDA_OVERRIDE_CUDA="13.0",
        CONDA_PKGS_DIRS=str(DOWNLOADS / "conda"),
    )
    for archive in [*DOWNLOADS.glob("conda/*.conda"), *DOWNLOADS.glob("conda/*.tar.bz2")]:
        archive.unlink()
    return directory


def install_python(root: Path, stack: Stack) -> Path:
    prefix = install_conda(root, "/usr/local", [f"python={stack.python}", "pip"] + ["gcc=14"] * stack.c_compiler)
    # It stands in for a Python built from source, so it must not look like a conda environment.
    delete(prefix / "conda-meta")
    (prefix / "lib/python3.1").unlink(missing_ok=True)
    return prefix


def install_toolkit(root: Path, specs: list[str]) -> None:
    """Lays the toolkit out as NVIDIA's images do."""
    prefix = install_conda(root, "/usr/local/cuda", specs)
    delete(prefix / "conda-meta")
    if not (prefix / "lib64").exists():
        (prefix / "lib64").symlink_to("lib")
    (root / "etc/ld.so.conf.d/cuda.conf").write_text("/usr/local/cuda/lib64\n")


def install_wheels(prefix: Path, stack: Stack) -> None:
    with tempfile.NamedTemporaryFile("w") as excludes:
        print(*stack.without, sep="\n", file=excludes, flush=True)
        run(
            CACHE / "uv/bin/uv",
            *["pip", "install", "--quiet", f"--python={prefix}/bin/python", f"--exclude-newer={RELEASED_BEFORE}"],
            *["--link-mode=hardlink", "--only-binary=:all:", "--excludes", excludes.name, *stack.pip],
            UV_CACHE_DIR=str(DOWNLOADS / "uv"),
        )


def install_alone(*arguments: str) -> None:
    """Installs wheels without their dependencies."""
    run(
        CACHE / "uv/bin/uv",
        *["pip", "install", "--quiet", "--no-deps", "--only-binary=:all:", "--link-mode=hardlink"],
        *arguments,
        UV_CACHE_DIR=str(DOWNLOADS / "uv"),
    )


def correct_interpreter_lines(root: Path, prefix: Path) -> None:
    """The installers name the interpreter by its path on the host."""
    for script in (prefix / "bin").iterdir():
        if script.is_symlink() or not script.is_file():
            continue
        text = script.read_bytes()
        if text.startswith(b"#!") and bytes(root) in text:
            script.unlink()
            script.write_bytes(text.replace(bytes(root), b""))
            script.chmod(0o755)


def install_packages(stack: Stack, root: Path) -> None:
    python = [f"python={stack.python}"] if stack.python else []
    if stack.conda:
        prefix = install_conda(root, "/opt/conda", python + stack.conda)
    elif stack.python:
        prefix = install_python(root, stack)
    else:
        raise ValueError(f"{stack.name} has neither `python` nor `conda`")
    if stack.toolkit:
        install_toolkit(root, stack.toolkit)
    if stack.pip:
        install_wheels(prefix, stack)
    correct_interpreter_lines(root, prefix)
    run("chroot", root, "/sbin/ldconfig")


def install(stack: Stack) -> None:
    """Keeps a root that was made from the same packages, and only renews its /app."""
    recipe = repr(
        [stack.python, stack.pip, stack.without, stack.conda, stack.toolkit, stack.c_compiler, RELEASED_BEFORE]
    )
    made_from = stack.root.with_name(f".{stack.name}.made-from")
    if not (stack.root.exists() and made_from.exists() and made_from.read_text() == recipe):
        made_from.unlink(missing_ok=True)
        remove(stack)
        stack.root.parent.mkdir(parents=True, exist_ok=True)
        make_debian()
        run("cp", "--archive", "--link", DEBIAN, stack.root)
        install_packages(stack, stack.root)
        made_from.write_text(recipe)
    delete(stack.root / "app")
    shutil.copytree(DATA / "app", stack.root / "app")


def remove(stack: Stack) -> None:
    delete(stack.root)


def remove_downloads() -> None:
    """Installed roots keep their files, but later ones no longer share them."""
    delete(DOWNLOADS)


def release(stack: Stack) -> None:
    """After a stack's tests. CUDAGATE_KEEP_STACKS=1 keeps it."""
    if os.environ.get("CUDAGATE_KEEP_STACKS") != "1":
        remove(stack)
        remove_downloads()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["install", "remove"])
    parser.add_argument("names", nargs="+", choices=STACKS, metavar="NAME")
    arguments = parser.parse_args()
    for name in arguments.names:
        (install if arguments.action == "install" else remove)(STACKS[name])
    if arguments.action == "remove":
        remove_downloads()


if __name__ == "__main__":
    main()
