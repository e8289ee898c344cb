"""Inside the sandbox: the webhook and the inspector under load, beside a webhook that does nothing."""

import statistics
import time
import urllib.request
from functools import partial

import misses
import objects
from harness import REGISTRY, SANDBOX, await_ready, get, metric, own_pods, push_cuda12_torch, run, until
from load import ADDRESS, API, EMPTY, OURS, highest_rate, in_parallel, p99_ms, post
from objects import Object
from registries import FaultyRegistry
from report import compare, in_turns, row
from stage import (
    CUDAGATE,
    METRICS_PORT,
    PODS,
    TORCH,
    VLLM,
    add_nodes,
    empty_webhook,
    end_controllers,
    install,
    known_images,
    real_profile,
    reviews_of,
)
from usage import cpu_ms, peak_mib, process_of

# A failure must be certain, or steering would only add a preference.
IMPORTS_TORCH = ["python", "-c", "import torch"]


def plugin_at_rest() -> None:
    def writes() -> list[str]:
        fields = get("node", "node-0", "--show-managed-fields")["metadata"]["managedFields"]
        return [entry["time"] for entry in fields if entry["manager"] == "cudagate"]

    before, written = cpu_ms(process_of("plugin")), writes()
    time.sleep(30)
    used, peak, quiet = cpu_ms(process_of("plugin")) - before, peak_mib("plugin"), writes() == written
    result = f"{peak:.0f} MiB; in 30 s, {used:.0f} ms of CPU and {'no' if quiet else 'a'} write"
    row("The plugin", result, "under 32 MiB, and idle", peak < 32 and quiet and used < 300)


def await_first_pod(image: str) -> None:
    pod = objects.pod(image, IMPORTS_TORCH)
    # It must fit node-0, since an attached profile is not trusted for a pod that it leaves without a node.
    del pod["spec"]["nodeSelector"]
    name = post(API, PODS, pod)["metadata"]["name"]
    until(lambda: "schedulingGates" not in get("pod", name)["spec"])


def new_top_layer(registry: FaultyRegistry) -> None:
    base, layout = push_cuda12_torch("layered:1"), f"{SANDBOX}/layered:image"
    await_first_pod(registry.serving(base, None))
    run("kubectl", "-n", "cudagate", "delete", "pod", own_pods("inspector")[0]["metadata"]["name"])
    run("skopeo", "copy", "--src-tls-verify=false", f"docker://{base}", f"oci:{layout}")
    run("umoci", "insert", "--image", layout, __file__, "/app/train.py")
    run("skopeo", "copy", "--dest-tls-verify=false", f"oci:{layout}", f"docker://{REGISTRY}/layered:2")
    await_ready()
    registry.requests.clear()
    await_first_pod(registry.serving(f"{REGISTRY}/layered:2", None))
    blobs = {request["path"] for request in registry.blob_requests("layered")}  # The config is one.
    row(
        "A new top layer, in a new inspector pod",
        f"{len(blobs) - 1} of 3 layers read",
        "that layer alone",
        len(blobs) == 2,
    )


def attached_profile(registry: FaultyRegistry) -> None:
    pushed = push_cuda12_torch("attached:1")
    run(CUDAGATE, "attach", pushed, "--plain-http", REGISTRY)
    began = time.monotonic()
    await_first_pod(registry.serving(pushed, None))
    took, layers = time.monotonic() - began, len(registry.blob_requests("attached")) - 1  # The profile is a blob.
    result = f"{layers} layers read, released within {took:.2f} s"
    row("The first pod of an image with an attached profile", result, "no layer, 1 s", layers == 0 and took < 1)


def burst(registry: FaultyRegistry) -> None:
    # A real scan outlasts the creates. This one does because its layers are kept back.
    image = registry.serving(push_cuda12_torch("burst:1"), "hang")
    scans = metric("inspector", "cudagate_scan_duration_seconds_count")
    registry.requests.clear()
    in_parallel(lambda _: post(API, PODS, objects.pod(image, IMPORTS_TORCH)), range(1000), 50)
    until(lambda: metric("inspector", "cudagate_held_pods") == 1000)
    registry.serving(image, None)
    began = time.monotonic()
    until(lambda: metric("inspector", "cudagate_held_pods") == 0)
    took, requests = time.monotonic() - began, len(registry.requests)
    scans = metric("inspector", "cudagate_scan_duration_seconds_count") - scans
    steered = sum(
        "affinity" in pod["spec"] for pod in get("pods")["items"] if pod["spec"]["containers"][0]["image"] == image
    )
    result = f"{scans:.0f} scan, {requests} registry requests, {steered} steered and released in {took:.1f} s"
    row(
        "1,000 pods of an unseen image",
        result,
        "one scan, a handful of requests",
        scans == 1 and requests < 20 and steered == 1000,
    )
    run("kubectl", "delete", "--raw", PODS)


def direct(reviews: dict[str, Object], case: str) -> float:
    """Returns the lowest ratio."""
    return min(
        compare(
            f"`{path}` over TLS, {case}",
            partial(highest_rate, OURS, path, review),
            partial(highest_rate, EMPTY, path, review),
            "{:,.0f}/s",
            10,
            least=1,
        )
        for path, review in reviews.items()
    )


def answered_within(bound: str) -> float:
    """By the webhook's own histogram."""
    with urllib.request.urlopen(f"http://{ADDRESS}:{METRICS_PORT}/metrics") as page:
        return float(page.read().decode().split(f'route="/mutate",le="{bound}"}}')[1].split()[0])


def latency(review: Object) -> None:
    rate = round(highest_rate(EMPTY, "/mutate", review) / 2)
    quick, answered = answered_within("0.001"), answered_within("+Inf")
    p99 = in_turns(5, {str(port): partial(p99_ms, port, "/mutate", review, rate) for port in (OURS, EMPTY)})
    ours, empty = (statistics.median(p99[str(port)]) for port in (OURS, EMPTY))
    row(f"Its p99 at {rate:,}/s", f"{ours:.2f} ms against {empty:.2f} ms", "under 1 ms", ours < 1)
    share = (answered_within("0.001") - quick) / (answered_within("+Inf") - answered)
    row("Of those, handled within 1 ms", f"{share:.1%}")


def with_many_rules(pod: Object) -> None:
    """A quarter of them are for this pod's namespace and image, and read its command."""

    def rule(number: int) -> Object:
        when = {"image": "*" if number % 4 == 0 else f"*/team-{number}/*", "option": {"name": f"--mode-{number}"}}
        head = {"apiVersion": "cudagate.io/v1alpha1", "kind": "CudaRule", "metadata": {"name": f"rule-{number}"}}
        return head | {"spec": {"when": when, "needs": {"computeCapability": ">=8.0"}}}

    def cpu_a_review(review: Object) -> float:
        highest_rate(OURS, "/mutate", review)
        before = cpu_ms(process_of("webhook"))
        reviews = highest_rate(OURS, "/mutate", review, 50, 10) * 10
        return (cpu_ms(process_of("webhook")) - before) / reviews

    review, rules = reviews_of(pod)["/mutate"], "/apis/cudagate.io/v1alpha1/cudarules"
    before = cpu_a_review(review)
    in_parallel(lambda number: post(API, rules, rule(number)), range(1000), 4)
    until(lambda: all("status" in one for one in get("cudarules")["items"]))
    ruled = cpu_a_review(review)
    run("kubectl", "delete", "--raw", rules)
    ratio = ruled / ((before + cpu_a_review(review)) / 2)
    row("A known pod's CPU with 1,000 rules, against none", f"{ratio:.2f}", "at most 1.1", ratio <= 1.1)


def measure() -> None:
    plugin_at_rest()
    with FaultyRegistry() as registry:
        new_top_layer(registry)
        attached_profile(registry)
    end_controllers()
    add_nodes(range(50))
    with FaultyRegistry() as registry:
        burst(registry)
    images = known_images("known", [real_profile("torch-2.8")] * 1000)
    pod = objects.pod(images[0], TORCH)
    vllm = objects.pod(known_images("vllm", [real_profile("vllm-0.35")])[0], VLLM)
    small = direct(reviews_of(pod), "torch, 50 nodes")
    with_many_rules(pod)
    add_nodes(range(50, 5000))
    reviews = reviews_of(pod)
    large = direct(reviews, "torch, 5,000 nodes")
    direct(reviews_of(vllm), "vLLM, 5,000 nodes")
    row("5,000 nodes against 50", f"{large / small:.2f}", "within 10%", large / small >= 0.9)
    latency(reviews["/mutate"])
    in_parallel(lambda number: reviews_of(objects.pod(images[number], TORCH)), range(1000), 4)
    peak = peak_mib("webhook")
    row("The webhook's peak, with 5,000 nodes and 1,000 images", f"{peak:.0f} MiB", "under 96 MiB", peak < 96)
    misses.measure({"torch": pod, "vLLM": vllm})


def main() -> None:
    install()
    with empty_webhook():
        measure()


if __name__ == "__main__":
    main()
