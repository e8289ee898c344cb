"""Sends requests inside the sandbox: a few thousand from Python, or as many as wrk can."""

import http.client
import json
import re
import subprocess
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from harness import SANDBOX, unverified
from objects import Object

ADDRESS = "10.96.0.1"
TOKEN = (SANDBOX / "tokens.csv").read_text().split(",")[0]
CONNECTIONS = threading.local()


def post(port: int, path: str, body: Object) -> Object:
    if str(port) not in vars(CONNECTIONS):
        vars(CONNECTIONS)[str(port)] = http.client.HTTPSConnection(ADDRESS, port, context=unverified())
    connection = vars(CONNECTIONS)[str(port)]
    headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
    connection.request("POST", path, json.dumps(body), headers)
    response = connection.getresponse()
    answer: Object = json.load(response)
    if response.status >= 300:
        raise RuntimeError(answer)
    return answer


def in_parallel(work: Callable[[int], object], numbers: Iterable[int], clients: int = 8) -> None:
    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(work, numbers))


class Load(NamedTuple):
    rate: float
    p99_ms: float


def wrk(port: int, path: str, body: Object, clients: int, seconds: int = 3, pause_ms: int = 0) -> Load:
    """Each request has a number of its own in place of UNIQUE, if the body has that word."""
    (SANDBOX / "body.json").write_text(json.dumps(body, separators=(",", ":")))
    argv = ["wrk", "-t1", f"-c{clients}", f"-d{seconds}s", "-s", str(Path(__file__).with_name("post.lua"))]
    argv += [f"https://{ADDRESS}:{port}{path}", "--", str(SANDBOX / "body.json"), TOKEN, str(pause_ms)]
    output = subprocess.run(argv, check=True, stdout=subprocess.PIPE, text=True).stdout
    figures = re.search(r"^rate (\S+) p99 (\S+) errors 0$", output, re.MULTILINE)
    if not figures:
        raise RuntimeError(output)
    return Load(float(figures[1]), float(figures[2]))
