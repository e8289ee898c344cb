import contextlib
import socket
import subprocess

import pytest
from harness import (
    CHART,
    GATE,
    NO_KERNEL_IMAGE,
    REGISTRY,
    SANDBOX,
    attempt,
    await_ready,
    gates,
    get,
    own_log,
    own_pods,
    pod_spec,
    push_volta_torch,
    run,
    set_gpu,
    until,
)

SECOND_REGISTRY = "10.96.0.1:5001"


@contextlib.contextmanager
def scaled_to_zero(component):
    scale = ["kubectl", "-n", "cudagate", "scale", f"deployment/cudagate-{component}"]
    replicas = len(own_pods(component))
    run(*scale, "--replicas=0")
    try:
        until(lambda: not own_pods(component))
        yield
    finally:
        run(*scale, f"--replicas={replicas}")
        run("kubectl", "-n", "cudagate", "rollout", "status", f"deployment/cudagate-{component}")
        await_ready()


@pytest.fixture
def silent_registry():
    with socket.create_server(("10.96.0.1", 5002)):
        yield "10.96.0.1:5002"


@pytest.fixture
def private_registry():
    """Serves the open registry's images to alice only."""
    run("htpasswd", "-Bbc", SANDBOX / "htpasswd", "alice", "open-sesame")
    (SANDBOX / "private.yml").write_text(
        "version: 0.1\n"
        "storage: {filesystem: {rootdirectory: registry}}\n"
        'http: {addr: ":5001"}\n'
        "auth: {htpasswd: {realm: private, path: htpasswd}}\n"
    )
    with subprocess.Popen(
        ["docker-registry", "serve", "private.yml"], cwd=SANDBOX, stderr=subprocess.DEVNULL
    ) as server:
        login = ["skopeo", "inspect", "--tls-verify=false", "--creds=alice:open-sesame"]
        until(lambda: attempt(*login, f"docker://{SECOND_REGISTRY}/busybox:1").returncode == 0)
        yield SECOND_REGISTRY
        server.terminate()


@pytest.mark.parametrize("component", ["webhook", "inspector"])
def test_pods_start_while_a_component_is_down(space, component):
    set_gpu("A100")
    image = push_volta_torch(f"down:{component}")
    with scaled_to_zero(component):
        assert gates(space.create("gpu", pod_spec(image))) == []
        space.create("plain", pod_spec(image, gpus=0))
        space.await_phase("gpu", "Running")
        space.await_phase("plain", "Running")


def test_an_unreadable_image_is_released_with_a_warning(space):
    set_gpu("A100")
    assert gates(space.create("missing", pod_spec(f"{REGISTRY}/no-such:image"))) == [GATE]
    event = space.await_event("missing", "CudaUnchecked")
    assert event["type"] == "Warning"
    assert "no such image" in event["message"]
    until(lambda: space.get("pod", "missing")["spec"].get("nodeName") == "node-0")


def test_a_pod_is_released_after_max_hold(space, silent_registry):
    set_gpu("A100")
    assert gates(space.create("slow", pod_spec(f"{silent_registry}/slow:1"))) == [GATE]
    assert "not read within 8s" in space.await_event("slow", "CudaUnchecked")["message"]
    assert gates(space.get("pod", "slow")) == []


def test_the_webhook_releases_what_a_dead_inspector_left_held(space):
    with scaled_to_zero("inspector"):
        space.create("left", pod_spec(f"{REGISTRY}/busybox:1", schedulingGates=[{"name": GATE}]))
        assert "inspector is not running" in space.await_event("left", "CudaUnchecked")["message"]
        space.await_phase("left", "Running")


def test_pull_secrets_are_used_and_a_stored_profile_serves_only_those_who_can_pull(space, private_registry):
    set_gpu("A100")
    image = push_volta_torch("private:1").replace(REGISTRY, private_registry)
    for name, password in [("stale", "wrong-password"), ("pull", "open-sesame")]:
        login = [f"--docker-server={private_registry}", "--docker-username=alice", f"--docker-password={password}"]
        space.kubectl("create", "secret", "docker-registry", name, *login)
    secrets = [{"name": name} for name in ["absent", "stale", "pull"]]
    space.create("with", pod_spec(image, imagePullSecrets=secrets))
    assert NO_KERNEL_IMAGE in space.await_phase("with", "Failed")["status"]["message"]

    space.create("without", pod_spec(image, imagePullSecrets=secrets[:2]))
    message = space.await_event("without", "CudaUnchecked")["message"]
    assert "access denied" in message
    assert 'pull secret "absent"' in message
    traces = own_log("webhook") + own_log("inspector") + space.describe("pods") + str(get("cudaimages"))
    for secret in ["open-sesame", "wrong-password", "YWxpY2U6"]:
        assert secret not in traces


def test_an_upgrade_keeps_the_certificate():
    before = get("secret", "-n", "cudagate", "cudagate-webhook")["data"]
    run("helm", "upgrade", "cudagate", CHART, "-n", "cudagate", "--reuse-values")
    assert get("secret", "-n", "cudagate", "cudagate-webhook")["data"] == before
    await_ready()


@pytest.mark.parametrize(
    ("component", "action"),
    [
        ("plugin", "get secrets"),
        ("plugin", "patch pods"),
        ("webhook", "list secrets"),
        ("webhook", "patch nodes"),
        ("webhook", "patch cudaimages.cudagate.io"),
        ("inspector", "watch secrets"),
        ("inspector", "delete pods"),
        ("inspector", "create pods"),
    ],
)
def test_accounts_lack_what_they_do_not_need(component, action):
    account = f"--as=system:serviceaccount:cudagate:cudagate-{component}"
    assert attempt("kubectl", "auth", "can-i", *action.split(), "-A", account).stdout.strip() == "no"
