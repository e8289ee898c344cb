"""The command line as a gate: what a pipeline, or a review of the fleet, asks of a real cluster."""

import json
import re

import pytest
from harness import attempt, cluster_autoscaler, define, pod_spec, push_cuda12_torch, push_volta_torch, run, until
from test_cli import cudagate, report, user  # noqa: F401


@pytest.fixture
def create_custom(space):
    """Makes objects of a kind that no controller looks after."""

    def create(name, spec):
        tuning = {"apiVersion": "example.org/v1", "kind": "Tuning", "metadata": {"name": name}, "spec": spec}
        until(lambda: attempt("kubectl", "-n", space.name, "create", "-f-", stdin=json.dumps(tuning)).returncode == 0)

    define("example.org", "Tuning", "tunings")
    yield create
    run("kubectl", "delete", "crd", "tunings.example.org")


def test_audit_and_plan_cover_custom_workloads_without_pods(space, create_custom, tmp_path):
    template = {"spec": pod_spec(push_volta_torch("gate-suspended:1"))}
    create_custom("suspended", {"suspend": True, "worker": {"template": template}})
    resources = {"limits": {"nvidia.com/gpu": 1}}
    create_custom("at-zero", {"replicas": 0, "image": push_cuda12_torch("gate-zero:1"), "resources": resources})

    audit = report("audit", "-n", space.name, status=1)
    assert {row["name"]: row["verdict"] for row in audit["workloads"]} == {"suspended": "fails", "at-zero": "runs"}
    assert audit["leftOut"] == []
    effects = report("plan", "--gpu", "V100", "-n", space.name, "-l", "kubernetes.io/hostname=node-0")["workloads"]
    assert {row["name"]: row["effect"] for row in effects} == {"suspended": "mends"}

    # The role `view` does not cover a custom kind that has not opted in.
    space.kubectl("create", "rolebinding", "view", "--clusterrole=view", f"--serviceaccount={space.name}:default")
    config = json.loads(run("kubectl", "config", "view", "--raw", "--flatten", "-o", "json"))
    config["users"][0]["user"] = {"token": space.kubectl("create", "token", "default").strip()}
    (tmp_path / "tenant").write_text(json.dumps(config))
    (tmp_path / "nodes.json").write_text(cudagate("nodes", "-o", "json"))
    as_tenant = ["--kubeconfig", tmp_path / "tenant", "--nodes", tmp_path / "nodes.json", "-n", space.name]
    until(lambda: attempt("kubectl", "cudagate", "audit", *as_tenant).returncode == 0)
    assert "tunings.example.org" in cudagate("audit", *as_tenant)


def test_plan_adds_nodes_and_a_pool_at_zero(space):
    space.create_workload("Deployment", "hopper", pod_spec(push_cuda12_torch("gate-plan:1")), replicas=0)
    table = cudagate("plan", "--gpu", "B200", "--add", "0", "-l", "group=next", "-n", space.name, status=1)
    assert re.search(r"^new +0 +- +NVIDIA B200, driver 570", table, re.M)
    assert re.search(r"^breaks .* deployment/hopper +new +0 +1 +no-kernel-image$", table, re.M)

    plan = report("plan", "--gpu", "H100", "--add", "2", "-n", space.name)
    assert [(change["nodes"], change["added"]) for change in plan["changes"]] == [(2, True)]
    assert plan["workloads"] == []


def test_require_fails_what_an_autoscaler_makes_admission_admit():
    image = push_volta_torch("gate-require:1")
    with cluster_autoscaler():
        assert report("check", image)["workloads"][0]["admission"] != "denied"
        assert "fits no candidate" in cudagate("check", image, "--require", "some", status=1)
        selected = ["-l", "kubernetes.io/hostname=node-0", "--require", "all"]
        assert cudagate("check", "torch==2.7.1+cu128", *selected).startswith("torch==2.7.1+cu128 runs on A100.")
