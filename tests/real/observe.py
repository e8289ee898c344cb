"""Runs a stack's commands in its root, as far as they get without a GPU, and records what they import and map."""

import argparse
import json
import re
import subprocess
import tempfile
from pathlib import Path, PurePosixPath
from typing import Any

from oracles import has_gpu_code
from table import CACHE, DATA, STACKS, Command, Stack

Observation = dict[str, Any]

RUN_IN_ROOT = Path(__file__).with_name("run-in-root")
DRIVER = CACHE / "cuda-compat/cuda-compat"
TIME_LIMIT = 900

# Unlike -X importtime, PYTHONVERBOSE reports an import only once it has succeeded.
IMPORTED = re.compile(r"^import '(\w+)' # <", re.MULTILINE)
VERBOSE_LINE = re.compile(r"#|import \S+ #|Python \d|Type \"help\"|Processing |Adding directory")
EXCEPTION_LINE = re.compile(r"[\w.]*(Error|Exception)\w*: ")
TIMESTAMP = re.compile(r"\[\d\d:\d\d:\d\d\] |^[EF]\d{4} [\d:.]+ +\d+ ")  # XGBoost's and glog's
MAPPED = re.compile(r"calling init: (/.*)")

# For each package that lists its own architectures, a program that prints the list.
OWN_ARCHITECTURES = {
    "torch": "import torch; print(torch._C._cuda_getArchFlags() if torch.version.cuda else '')",
    "tensorflow": "import tensorflow as tf; print(*tf.sysconfig.get_build_info().get('cuda_compute_capabilities', []))",
}


def run(
    stack: Stack, scratch: Path, argv: list[str], env: dict[str, str], seconds: int = TIME_LIMIT, driver: Path = DRIVER
) -> subprocess.CompletedProcess[str]:
    assignments = [f"{name}={value}" for name, value in (stack.environment | env).items()]
    return subprocess.run(
        [RUN_IN_ROOT, stack.root, driver, scratch, *assignments, "timeout", "--kill-after=10", str(seconds), *argv],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )


def ask_python(stack: Stack, scratch: Path, program: str) -> list[str]:
    answer = run(stack, scratch, ["python", "-c", program], {})
    answer.check_returncode()
    return answer.stdout.split()


def imported_packages(stack: Stack, scratch: Path, log: str) -> list[str]:
    names = set(IMPORTED.findall(log))
    if names:
        names -= set(ask_python(stack, scratch, "import sys; print(*sys.stdlib_module_names)"))
    return sorted(name for name in names if not name.startswith("_sysconfigdata"))


def resolve(root: Path, path: str) -> PurePosixPath:
    """Follows links as a process inside the root would: an absolute one starts at the root."""
    resolved = PurePosixPath("/")
    for part in PurePosixPath(path).parts[1:]:
        resolved = resolved.parent if part == ".." else resolved / part
        on_host = root / resolved.relative_to("/")
        if on_host.is_symlink():
            resolved = resolve(root, str(resolved.parent / on_host.readlink()))
    return resolved


def mapped_gpu_code(stack: Stack, loader_logs: list[Path]) -> list[str]:
    names = {name for log in loader_logs for name in MAPPED.findall(log.read_text(errors="replace"))}
    paths = {str(resolve(stack.root, name)) for name in names}
    return sorted(path for path in paths if has_gpu_code(stack.root / path.lstrip("/")))


def ending(process: subprocess.CompletedProcess[str]) -> str:
    """The exit status, with the last exception of a failure, or else the last line printed."""
    if process.returncode == 124:
        return "kept running"
    errors = [line for line in process.stderr.splitlines() if line.strip() and not VERBOSE_LINE.match(line)]
    exceptions = [line for line in errors if EXCEPTION_LINE.match(line)]
    printed = process.stdout.strip().splitlines()
    lines = (exceptions or errors or printed) if process.returncode else printed
    line = TIMESTAMP.sub("", lines[-1]).strip() if lines else "no output"
    return f"exit {process.returncode}: {line[:160]}"


def observe_command(stack: Stack, scratch: Path, command: Command) -> Observation:
    tracing = {"PYTHONVERBOSE": "1", "LD_DEBUG": "files", "LD_DEBUG_OUTPUT": "/tmp/loader-log"}
    process = run(stack, scratch, command.argv, tracing, command.stop_after or TIME_LIMIT)
    loader_logs = list(scratch.glob("written/tmp/loader-log.*"))
    if not loader_logs:
        raise RuntimeError(f"could not enter {stack.root}: {process.stderr}")
    mapped = mapped_gpu_code(stack, loader_logs)
    for log in loader_logs:
        log.unlink()
    imported = imported_packages(stack, scratch, process.stderr)
    return {"argv": command.argv, "imported": imported, "mapped": mapped, "ending": ending(process)}


def observe(stack: Stack) -> Observation:
    with tempfile.TemporaryDirectory(dir=CACHE, prefix="observe.") as directory:
        scratch = Path(directory)
        commands = [observe_command(stack, scratch, command) for command in stack.commands]
        architectures = {
            package: sorted(ask_python(stack, scratch, program))
            for package, program in OWN_ARCHITECTURES.items()
            if any(package in command["imported"] for command in commands)
        }
    # A CPU build has no list, nor has TensorFlow from 2.22.
    return {"architectures": {package: own for package, own in architectures.items() if own}, "commands": commands}


def record_path(stack: Stack) -> Path:
    return DATA / "observed" / f"{stack.name}.json"


def record(stack: Stack, observation: Observation) -> None:
    text = json.dumps(observation, indent=2)
    # A list of plain names takes one line.
    text = re.sub(r'\[(\s+"\w+",?)+\s+\]', lambda names: json.dumps(json.loads(names[0])), text)
    record_path(stack).write_text(text + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=STACKS, metavar="NAME", help="an installed stack")
    for name in parser.parse_args().names:
        record(STACKS[name], observe(STACKS[name]))


if __name__ == "__main__":
    main()
