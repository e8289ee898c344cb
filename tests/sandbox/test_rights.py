"""What cudagate's accounts and pods may do, and who may call it."""

import base64
import http.client
import json
import ssl

import pytest
from harness import (
    CHART,
    GATE,
    REGISTRY,
    SANDBOX,
    attempt,
    gates,
    own_pods,
    pod_spec,
    push_cuda12_torch,
    run,
    set_gpu,
    until,
    unverified,
)
from registries import PROXY, QuietHandler, Server


@pytest.mark.parametrize(
    ("component", "action"),
    [
        ("plugin", "get secrets"),
        ("plugin", "patch pods"),
        ("webhook", "list secrets"),
        ("webhook", "patch nodes"),
        ("webhook", "patch cudaimages.cudagate.io"),
        ("webhook", "patch cudaattachments.cudagate.io"),
        ("inspector", "watch secrets"),
        ("inspector", "delete pods"),
        ("inspector", "create pods"),
    ],
)
def test_accounts_lack_what_they_do_not_need(component, action):
    account = f"--as=system:serviceaccount:cudagate:cudagate-{component}"
    assert attempt("kubectl", "auth", "can-i", *action.split(), "-A", account).stdout.strip() == "no"


def test_the_policy_confines_changes_to_pods(space):
    other = {"name": "example.com/wait"}
    image = f"{REGISTRY}/busybox:1"
    space.create("gated", pod_spec(image, gpus=0, schedulingGates=[other]))
    space.create("bound", pod_spec(image, gpus=0, nodeName="node-0"))
    term = {"matchExpressions": [{"key": "a", "operator": "Exists"}]}
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}
    failed = {"status": {"phase": "Failed", "reason": "CudaIncompatible"}}
    token = run("kubectl", "-n", "cudagate", "create", "token", "cudagate-webhook").strip()
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/strategic-merge-patch+json"}
    for name, patch, words in [
        ("gated", {"spec": {"containers": [{"name": "train", "image": "evil"}]}}, "only remove its own gate"),
        ("gated", {"spec": {"schedulingGates": None}}, "only remove its own gate"),
        ("gated", {"spec": {"affinity": affinity}}, "only remove its own gate"),
        ("gated", {"metadata": {"labels": {"app": "stolen"}}}, "only remove its own gate"),
        ("gated", {"metadata": {"annotations": {"a": "b"}}}, "only remove its own gate"),
        ("gated", {"status": {"phase": "Succeeded"}}, "only to fail it"),
        ("bound", failed, "not scheduled"),
    ]:
        path = f"/api/v1/namespaces/{space.name}/pods/{name}{'/status' if 'status' in patch else ''}"
        connection = http.client.HTTPSConnection("10.96.0.1", context=unverified())
        connection.request("PATCH", path, json.dumps(patch), headers)
        assert words in json.load(connection.getresponse())["message"], patch


def test_the_policy_lets_us_only_append_preferences(space, faulty):
    def preferring(*weights):
        terms = [{"weight": weight, "preference": {}} for weight in weights]
        return {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": terms}}

    def change(affinity):
        patch = json.dumps({"spec": {"affinity": affinity, "schedulingGates": None}})
        account = "--as=system:serviceaccount:cudagate:cudagate-webhook"
        return attempt("kubectl", "-n", space.name, "patch", "pod", "held", "--dry-run=server", account, "-p", patch)

    image = faulty.serving(push_cuda12_torch("preferences:1"), "hang")
    assert gates(space.create("held", pod_spec(image, affinity=preferring(1)))) == [GATE]
    assert change(preferring(1, 100)).stderr == ""
    assert "not change those that a pod has" in change(preferring(100)).stderr


class Stamper(QuietHandler):
    """A webhook that notes on each pod who changed it last."""

    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        patch = [{"op": "add", "path": "/metadata/annotations", "value": {"by": request["userInfo"]["username"]}}]
        encoded = base64.b64encode(json.dumps(patch).encode()).decode()
        review["response"] = {"uid": request["uid"], "allowed": True, "patchType": "JSONPatch", "patch": encoded}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(review).encode())


def test_the_policy_strands_no_pod_that_another_webhook_annotates(space):
    set_gpu("A100")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(SANDBOX / "private.crt", SANDBOX / "private.key")
    authority = base64.b64encode((SANDBOX / "private.crt").read_bytes()).decode()
    webhook = {
        "name": "stamp.example.com",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": {"url": f"https://{PROXY}", "caBundle": authority},
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": space.name}},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["*"], "resources": ["pods"]}],
    }
    kind = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingWebhookConfiguration"}
    spec = pod_spec(push_cuda12_torch("stamped:1"))
    with Server(PROXY, Stamper, tls):
        space.apply(kind | {"metadata": {"name": "stamp"}, "webhooks": [webhook]})
        try:
            until(lambda: '"by"' in space.submit("probe", spec, "--dry-run=server").stdout)
            assert gates(space.create("stamped", spec)) == [GATE]
            assert space.await_phase("stamped", "Running")["metadata"]["annotations"]["by"].endswith("inspector")
        finally:
            run("kubectl", "delete", "mutatingwebhookconfiguration", "stamp")


def test_only_the_api_servers_client_certificate_is_answered():
    def status(*certificate):
        context = unverified()
        if certificate:
            context.load_cert_chain(*(SANDBOX / name for name in certificate))
        connection = http.client.HTTPSConnection(own_pods("webhook")[0]["status"]["podIP"], 8443, context=context)
        connection.request("POST", "/validate", json.dumps({"request": {"uid": "1"}}))
        return connection.getresponse().status

    assert status() == 403
    assert status("client-ca.crt", "client-ca.key") == 403
    assert status("webhook-client.crt", "webhook-client.key") == 200


def test_the_daemons_meet_the_restricted_level(space):
    run("kubectl", "label", "namespace", space.name, "pod-security.kubernetes.io/warn=restricted")
    rendered = {
        name: run(
            "helm", "template", CHART, "--set=image.repository=a/b", "-n", space.name, "-s", f"templates/{name}.yaml"
        )
        for name in ["webhook", "inspector", "cleanup", "plugin"]
    }
    for name, manifest in rendered.items():
        warnings = attempt("kubectl", "create", "--dry-run=server", "-f", "-", stdin=manifest).stderr
        assert ("would violate PodSecurity" in warnings) == (name == "plugin"), warnings
