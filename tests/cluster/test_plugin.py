import json
import os
import signal

from harness import SANDBOX, attempt, await_ready, get, own_log, own_pods, pod_spec, push_cuda12_torch, set_gpu, until


def node():
    return get("node", "node-0")


def our_labels():
    prefix = "cudagate.io/"
    labels = node()["metadata"]["labels"]
    return {key.removeprefix(prefix): value for key, value in labels.items() if key.startswith(prefix)}


def test_without_a_driver_it_says_why_and_recovers():
    set_gpu("A100")
    (SANDBOX / "driver/usr/lib64/simulated-gpus").unlink()
    until(lambda: not our_labels() and node()["status"]["allocatable"]["nvidia.com/gpu"] == "0")
    assert "cudagate.io/profile" not in node()["metadata"]["annotations"]
    assert "nvmlInit_v2: Driver Not Loaded" in own_log("plugin")
    set_gpu("A100")
    assert own_pods("plugin")[0]["status"]["containerStatuses"][0]["restartCount"] == 0


def test_the_node_has_every_label_and_its_profile():
    set_gpu("A100")
    labels = our_labels()
    assert labels.pop("class").startswith("sm80-r535-")
    assert labels == {
        "driver-version": "535.104.05",
        "driver-branch": "535",
        "cuda-version": "12.2",
        "cuda-version-code": "12020",
        "compute-capability": "8.0",
        "sm": "80",
        "forward-compat": "true",
        "forward-compat-max": "13.2",
        "gpu-product": "NVIDIA-A100-SXM4-40GB",
    }
    profile = json.loads(node()["metadata"]["annotations"]["cudagate.io/profile"])
    assert profile["gpus"] == [
        {"product": "NVIDIA A100-SXM4-40GB", "computeCapability": "8.0", "brand": "nvidia", "count": 8}
    ]


def test_gpus_are_allocated_after_a_kubelet_restart(space):
    set_gpu("A100")
    registrations = own_log("plugin").count("registered with the kubelet")
    pid_file = SANDBOX / "kubelet.pid"
    old_pid = pid_file.read_text()
    os.kill(int(old_pid), signal.SIGTERM)
    until(lambda: pid_file.read_text() != old_pid)
    image = push_cuda12_torch("allocate:1")
    until(lambda: attempt("kubectl", "logs", "-n", "cudagate", "daemonset/cudagate-plugin").returncode == 0)
    until(lambda: own_log("plugin").count("registered with the kubelet") > registrations)
    set_gpu("A100")
    await_ready()

    space.create("two-gpus", pod_spec(image, gpus=2))
    space.await_phase("two-gpus", "Running")
    uuids = until(lambda: space.kubectl("logs", "two-gpus").strip()).split(",")
    assert len(set(uuids)) == 2
    assert all(uuid.startswith("GPU-") for uuid in uuids)
