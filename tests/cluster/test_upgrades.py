"""These change the installation and at last remove it, so they run after all the others."""

import json
import ssl

from harness import (
    CHART,
    GATE,
    REGISTRY,
    SANDBOX,
    attempt,
    await_ready,
    gates,
    get,
    own_pods,
    pod_spec,
    push_cuda12_torch,
    push_volta_torch,
    run,
    set_gpu,
    stored,
    until,
)
from registries import PRIVATE

HELM = ["helm", "--namespace=cudagate"]
POOL = "example.com/pool"
CHANGES = {
    "allowModeAnnotation": False,
    "pools": [{"selector": {POOL: "volta"}, "gpu": "V100"}, {"selector": {POOL: "hopper"}, "gpu": "H100"}],
    "registries": {"allowed": [REGISTRY, PRIVATE], "podSecrets": {"namespaces": ["default"]}},
    "inspector": {"retention": "4s", "layerCacheMiB": 1},
}


def await_rollouts():
    for component in ["webhook", "inspector"]:
        run("kubectl", "-n", "cudagate", "rollout", "status", f"deployment/cudagate-{component}", "--timeout=90s")
    until(lambda: len(own_pods("webhook") + own_pods("inspector")) == 3)


def assert_all_were_steered(space):
    assert [pod["metadata"]["name"] for pod in space.get("pods")["items"] if "affinity" not in pod["spec"]] == []


def test_a_rolling_upgrade_checks_every_pod_and_keeps_the_certificate(space):
    set_gpu("A100")
    certificate = get("secret", "-n", "cudagate", "cudagate-webhook")["data"]
    old_pods = {pod["metadata"]["name"] for pod in own_pods("webhook")}
    with space.stream_of_creates(push_cuda12_torch("upgrade:1")):
        run(*HELM, "upgrade", "cudagate", CHART, "--reuse-values", "--values=-", stdin=json.dumps(CHANGES))
        await_rollouts()
    assert not old_pods & {pod["metadata"]["name"] for pod in own_pods("webhook")}
    assert_all_were_steered(space)
    assert get("secret", "-n", "cudagate", "cudagate-webhook")["data"] == certificate


def test_a_pool_at_zero_keeps_a_pod_that_only_it_can_run(space):
    image = push_volta_torch("pool:1")
    space.make_known(image)
    affinity = space.create("waits", pod_spec(image))["spec"]["affinity"]["nodeAffinity"]
    (term,) = affinity["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"]
    assert {"key": POOL, "operator": "NotIn", "values": ["hopper"]} in term["matchExpressions"]
    assert {expression["operator"] for expression in term["matchExpressions"]} == {"NotIn"}
    denial = space.denial(
        "chosen", pod_spec(image, nodeSelector={POOL: "hopper"}), annotations={"cudagate.io/mode": "off"}
    )
    assert "the pool hopper has" in denial
    assert "this cluster forbids it" in denial


def test_secrets_and_registries_are_limited_to_those_named(space):
    account = "--as=system:serviceaccount:cudagate:cudagate-inspector"
    for name, answer in [("default", "yes"), (space.name, "no")]:
        assert attempt("kubectl", "auth", "can-i", "get", "secrets", "-n", name, account).stdout.strip() == answer
    space.create("foreign", pod_spec("elsewhere.invalid/app:1"))
    assert "registries.allowed" in space.await_event("foreign", "CudaUnchecked")["message"]


def test_profiles_are_collected_unless_a_pod_runs_their_image(space):
    running, unused = push_cuda12_torch("collect:running"), push_cuda12_torch("collect:unused")
    space.create("running", pod_spec(running))
    space.await_phase("running", "Running")
    space.make_known(unused)
    assert stored(unused)
    until(lambda: not stored(unused))
    assert stored(running)
    assert sum(layer["cost"] for layer in get("cudalayers")["items"]) <= 1 << 20


def test_uninstalling_releases_held_pods_and_unlabels_the_nodes(space):
    run("kubectl", "-n", "cudagate", "scale", "deployment/cudagate-inspector", "--replicas=0")
    until(lambda: not own_pods("inspector"))
    other = {"name": "example.com/quota"}
    space.create("held", pod_spec(f"{REGISTRY}/busybox:1", gpus=0, schedulingGates=[{"name": GATE}]))
    space.create("queued", pod_spec(f"{REGISTRY}/busybox:1", schedulingGates=[other, {"name": GATE}]))
    (SANDBOX / "values.yaml").write_text(run(*HELM, "get", "values", "cudagate", "--output=yaml"))
    run(*HELM, "uninstall", "cudagate", "--timeout=2m")
    assert gates(space.get("pod", "queued")) == [other["name"]]
    assert "cudagate was uninstalled" in space.await_event("held", "CudaUnchecked")["message"]
    space.await_phase("held", "Running")
    node = get("node", "node-0")["metadata"]
    assert [key for key in node["labels"] | node["annotations"] if key.startswith("cudagate.io/")] == []
    kinds = "mutatingwebhookconfigurations,validatingwebhookconfigurations,clusterroles,clusterrolebindings"
    assert get(kinds, "-l", "app.kubernetes.io/name=cudagate")["items"] == []


def test_a_rendered_chart_survives_rendering_again_and_a_new_certificate(space):
    """As under Argo CD, and from a packaged chart."""
    run("helm", "package", CHART, "--destination", SANDBOX)
    (archive,) = SANDBOX.glob("cudagate-*.tgz")
    render = [
        *HELM,
        "template",
        "cudagate",
        archive,
        "--values",
        SANDBOX / "values.yaml",
        "--set=webhook.port=9443,inspector.retention=1h",
    ]
    manifest = run(*render)
    assert run(*render) == manifest
    run("kubectl", "apply", "-f", "-", stdin=manifest)
    await_rollouts()
    set_gpu("A100")
    await_ready()

    def served():
        return {ssl.get_server_certificate((pod["status"]["podIP"], 9443)) for pod in own_pods("webhook")}

    before = served()
    assert len(before) == 1
    with space.stream_of_creates(push_cuda12_torch("rendered:1")):
        run("kubectl", "apply", "-f", "-", stdin=run(*render, "--no-hooks"))
        run("kubectl", "-n", "cudagate", "patch", "secret", "cudagate-certificate", "-p", '{"data": null}')
        until(lambda: not served() & before)
    assert_all_were_steered(space)
    # The cleanup hook was applied too, and must have done nothing.
    run("kubectl", "-n", "cudagate", "wait", "job/cudagate-cleanup", "--for=condition=Complete")
    assert "cudagate.io/class" in get("node", "node-0")["metadata"]["labels"]


def test_the_manuals_emergency_release(space):
    run("kubectl", "-n", "cudagate", "scale", "deployment", "--all", "--replicas=0")
    until(lambda: not own_pods("inspector"))
    other = {"name": "example.com/quota"}
    space.create("queued", pod_spec(f"{REGISTRY}/busybox:1", gpus=0, schedulingGates=[other, {"name": GATE}]))
    manual = (CHART.parent.parent / "docs" / "operations.md").read_text()
    run("sh", "-ec", manual.split("## Emergency release")[1].split("```")[1].removeprefix("sh"))
    assert gates(space.get("pod", "queued")) == [other["name"]]
    assert get("mutatingwebhookconfigurations,validatingwebhookconfigurations")["items"] == []
