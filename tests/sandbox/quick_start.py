"""Follows docs/quick-start.md as a reader would."""

import re
import subprocess

from harness import REGISTRY, push_cuda12_torch, push_volta_torch, run, set_gpu

MIRRORS = {"docker.io": [f"{REGISTRY}/hub"]}


def provide_images():
    """Small stand-ins take the place of Docker Hub's. cudagate finds them through MIRRORS, and the node has one."""
    push_volta_torch("hub/pytorch/pytorch:1.6.0-cuda10.1-cudnn7-runtime")
    image = push_cuda12_torch("hub/pytorch/pytorch:2.3.1-cuda12.1-cudnn8-runtime")
    images = ["ctr", "--namespace=k8s.io", "images"]
    run(*images, "pull", "--plain-http", image)
    run(*images, "tag", "--force", image, image.replace(f"{REGISTRY}/hub", "docker.io"))


def follow(folder):
    """Runs each command of the `console` blocks in `folder`, which has the manual and the examples."""
    set_gpu("A100")
    provide_images()
    blocks = re.findall(r"```console\n(.*?)```", (folder / "docs" / "quick-start.md").read_text(), re.DOTALL)
    steps = [step.split("\n", 1) for block in blocks for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]]
    assert len(steps) > 5
    for command, expected in steps:
        printed = subprocess.getoutput(f"cd '{folder}' && {command}")
        # Lines may break anywhere, and "..." stands for any text.
        pattern = ".*".join(re.escape(" ".join(part.split())) for part in expected.split("..."))
        assert re.fullmatch(pattern, " ".join(printed.split())), f"$ {command}\n{printed}"
