"""The clouds' registries, Docker Hub's count of pulls, and clusters with two kinds of CPU."""

import json
import time

import pytest
from clouds import ACR, ARTIFACT_REGISTRY, CLIENT, ECR, NODE_SERVICES, ROLE, running_cloud
from harness import (
    CHART,
    NO_KERNEL_IMAGE,
    REGISTRY,
    SANDBOX,
    TOOLS,
    get,
    own_log,
    pod_spec,
    push_volta_torch,
    run,
    set_gpu,
)
from installation import Installation

# The registry, and the values that docs/registries.md gives for it.
SETUPS = {
    "irsa": (ECR, "aws", {"eks.amazonaws.com/role-arn": ROLE}),
    "pod-identity": (ECR, "aws", {}),
    "gke": (ARTIFACT_REGISTRY, "gcp", {}),
    "aks": (ACR, "azure", {"azure.workload.identity/client-id": CLIENT}),
}


def assert_rejected(space, name, image):
    """By the inspector, and then by the webhook."""
    space.create(name, pod_spec(image))
    assert NO_KERNEL_IMAGE in space.await_phase(name, "Failed", 30)["status"]["message"]
    assert NO_KERNEL_IMAGE in space.denial(f"{name}-again", pod_spec(image))


def test_each_manifest_of_a_new_image_is_fetched_once(space, faulty):
    set_gpu("A100")
    layout, architecture = SANDBOX / "indexed", get("node", "node-0")["status"]["nodeInfo"]["architecture"]
    source = f"docker://{push_volta_torch('indexed:lone')}"
    run("skopeo", "copy", "--src-tls-verify=false", source, f"oci:{layout}:{architecture}")
    run("bash", "-ec", 'source "$0"; make_index "$@"', TOOLS / "../../scripts/lib/oci.sh", layout, architecture)
    run("skopeo", "copy", "--all", "--dest-tls-verify=false", f"oci:{layout}", f"docker://{REGISTRY}/indexed:1")
    image = faulty.serving(f"{REGISTRY}/indexed:1", None)
    assert_rejected(space, "first", image)
    for number in range(8):  # Each has its own resolution, in either replica.
        space.denial("later", pod_spec(image, imagePullSecrets=[{"name": f"secret-{number}"}]))
    fetched = [one["path"] for one in faulty.requests if one["method"] == "GET" and "/manifests/" in one["path"]]
    assert len(fetched) == len(set(fetched)) == 2


def test_a_one_architecture_image_keeps_every_pod_on_its_nodes():
    own = {"key": "zone", "operator": "In", "values": ["a"]}
    affinity = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [{"matchExpressions": [own]}]}}
    values = {"image": {"repository": "registry.example/cudagate", "architectures": ["arm64"]}}
    values["webhook"] = {"affinity": {"nodeAffinity": affinity}}
    rendered = run("helm", "template", "other", CHART, "--values=-", stdin=json.dumps(values))
    template = "{.spec.template.spec.affinity.nodeAffinity.*.nodeSelectorTerms[*].matchExpressions}{'\\n'}"
    lines = run("kubectl", "create", "--dry-run=client", "-f-", f"-o=jsonpath={template}", stdin=rendered).split()
    terms = [json.loads(line) for line in lines]
    assert len(terms) == 4  # The plugin, the webhook, the inspector and the cleanup.
    assert all({"key": "kubernetes.io/arch", "operator": "In", "values": ["arm64"]} in term for term in terms)
    assert sum(own in term for term in terms) == 1


@pytest.fixture(scope="module")
def installation():
    installation = Installation()
    yield installation
    installation.use({})


@pytest.fixture(scope="module")
def cloud(installation):
    with running_cloud() as cloud:
        yield cloud


@pytest.mark.parametrize("setup", SETUPS)
def test_a_private_image_is_read_and_again_when_every_token_has_expired(space, cloud, installation, setup):
    host, name, annotations = SETUPS[setup]
    cloud.has_associations = setup == "pod-identity"
    registries = {"cloud": name, "caBundle": cloud.certificate.read_text()}
    installation.use({"registries": registries, "serviceAccountAnnotations": annotations, "maxHold": "30s"})
    other_host, other_name = (ECR, "aws") if host == ACR else (ACR, "azure")
    space.create("other", pod_spec(f"{other_host}/app:1"))
    space.create("lured", pod_spec(f"{host}/lure:1"))
    space.create("local", pod_spec(f"{NODE_SERVICES}/app:1"))

    assert_rejected(space, "first", push_volta_torch(f"{setup}:1").replace(REGISTRY, host))
    last_expiry = max(expiry for _, expiry in cloud.tokens.values())
    assert_rejected(space, "second", push_volta_torch(f"{setup}-slow:1").replace(REGISTRY, host))
    assert time.time() > last_expiry

    assert f"registries.cloud to {other_name}" in space.await_event("other", "CudaUnchecked")["message"]
    assert "loopback or link-local" in space.await_event("local", "CudaUnchecked")["message"]
    assert [path for path in cloud.node_requests if path.startswith("/v2")] == []
    assert (
        "the identity for the chart's registries.cloud needs" in space.await_event("lured", "CudaUnchecked")["message"]
    )
    assert set(cloud.lured) == {None}
    assert cloud.misdirected == []
    traces = own_log("webhook") + own_log("inspector") + space.describe("pods") + str(get("cudaimages,cudalayers"))
    assert [token for token in cloud.tokens if token in traces] == []
    assert "eyJhbGciOi" not in traces  # How a service account's token begins.
