"""Nodes and pods of the size that real clusters have."""

import hashlib
import json
from typing import Any

Object = dict[str, Any]

GPUS = [
    ("Tesla T4", "7.5"),
    ("NVIDIA A100", "8.0"),
    ("NVIDIA L4", "8.9"),
    ("NVIDIA H100", "9.0"),
    ("NVIDIA B200", "10.0"),
]
DRIVERS = [("470.256.02", "11.4"), ("535.104.05", "12.2"), ("550.54.15", "12.4"), ("580.95.05", "13.0")]


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def without_defaults(value: object) -> object:
    """A profile as it is stored."""
    if isinstance(value, dict):
        return {key: without_defaults(inner) for key, inner in value.items() if inner not in ("", 0, [])}
    return [without_defaults(inner) for inner in value] if isinstance(value, list) else value


def node_name(number: int) -> str:
    return f"ip-10-{number // 250}-{number % 250}-7.eu-west-1.compute.internal"


def node(number: int) -> Object:
    """One of 20 classes."""
    name = node_name(number)
    (product, capability), (driver, cuda) = GPUS[number % 5], DRIVERS[number // 5 % 4]
    gpu = {"product": product, "computeCapability": capability, "brand": "nvidia", "count": 8}
    profile = {"formatVersion": 1, "driverVersion": driver, "cudaVersion": cuda, "architecture": "amd64", "gpus": [gpu]}
    labels = {
        "kubernetes.io/hostname": name,
        "kubernetes.io/arch": "amd64",
        "kubernetes.io/os": "linux",
        "topology.kubernetes.io/zone": f"eu-west-1{'abc'[number % 3]}",
        "example.com/tier": "training",
        "cudagate.io/sm": capability.replace(".", ""),
        "cudagate.io/cuda-version": cuda,
        "cudagate.io/class": f"class-{number % 20}",
    } | {f"feature.node.kubernetes.io/cpu-cpuid.FEATURE{index}": "true" for index in range(60)}
    room = {"cpu": "96", "memory": "1152Gi", "pods": "110", "nvidia.com/gpu": "8"}
    conditions = [
        {"type": kind, "status": str(kind == "Ready"), "reason": f"Kubelet{kind}", "message": "the kubelet says so"}
        for kind in ["MemoryPressure", "DiskPressure", "PIDPressure", "Ready"]
    ]
    images = [
        {
            "names": [
                f"registry.example/team/app@sha256:{digest_of(str(index))}",
                f"registry.example/team/app:{index}",
            ],
            "sizeBytes": 10**9,
        }
        for index in range(50)
    ]
    return {
        "metadata": {"name": name, "labels": labels, "annotations": {"cudagate.io/profile": json.dumps(profile)}},
        "spec": {"taints": [{"key": "nvidia.com/gpu", "effect": "NoSchedule"}]},
        "status": {"capacity": room, "allocatable": room, "conditions": conditions, "images": images},
    }


def pod(image: str, command: list[str]) -> Object:
    container = {
        "name": "train",
        "image": image,
        "command": command,
        "args": ["--epochs=90", "--batch-size=256"],
        "env": [{"name": f"SETTING_{index}", "value": "of the usual length"} for index in range(12)],
        "ports": [{"name": "metrics", "containerPort": 9090}],
        "resources": {"limits": {"nvidia.com/gpu": "1", "memory": "64Gi"}, "requests": {"cpu": "8"}},
        "volumeMounts": [{"name": name, "mountPath": f"/{name}"} for name in ["data", "checkpoints"]],
        "livenessProbe": {"httpGet": {"path": "/healthz", "port": 9090}},
    }
    return {
        "metadata": {
            "generateName": "train-",
            "labels": {"app": "train", "team": "vision"},
            "annotations": {"prometheus.io/scrape": "true"},
        },
        "spec": {
            "containers": [container],
            "nodeSelector": {"example.com/tier": "training"},
            "tolerations": [{"key": "nvidia.com/gpu", "operator": "Exists", "effect": "NoSchedule"}],
            "volumes": [{"name": name, "emptyDir": {}} for name in ["data", "checkpoints"]],
        },
    }


def review(admitted: Object) -> Object:
    request = {
        "uid": "705ab4f5-6393-11e8-b7cc-42010a800002",
        "kind": {"group": "", "version": "v1", "kind": "Pod"},
        "resource": {"group": "", "version": "v1", "resource": "pods"},
        "namespace": "default",
        "operation": "CREATE",
        "userInfo": {
            "username": "system:serviceaccount:kube-system:job-controller",
            "groups": ["system:serviceaccounts", "system:authenticated"],
        },
        "object": admitted,
        "dryRun": False,
        "options": {"kind": "CreateOptions", "apiVersion": "meta.k8s.io/v1"},
    }
    return {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}
