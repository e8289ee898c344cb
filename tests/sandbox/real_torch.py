"""Real torch builds in the cluster. Only `scripts/test --real` names this file."""

from harness import CACHE, NO_KERNEL_IMAGE, pod_spec, push_torch, set_gpu


def test_torch_1_6_is_turned_away_from_an_a100_and_starts_on_a_v100(space):
    image = push_torch("real:1.6", CACHE / "torch-1.6")
    set_gpu("A100")
    space.create("ampere", pod_spec(image))
    message = space.await_phase("ampere", "Failed", 300)["status"]["message"]
    print(message)
    assert NO_KERNEL_IMAGE in message
    assert NO_KERNEL_IMAGE in space.denial("again", pod_spec(image))

    set_gpu("V100")
    space.create("volta", pod_spec(image))
    assert space.await_phase("volta", "Running", 300)["status"]["containerStatuses"][0]["ready"]


def test_torch_2_3_is_turned_away_from_driver_470_and_starts_on_535(space):
    image = push_torch("real:2.3", CACHE / "torch-2.3-bare")
    set_gpu("A100", "470.182.03", "11.4")
    space.create("old", pod_spec(image))
    message = space.await_phase("old", "Failed", 300)["status"]["message"]
    print(message)
    assert message.endswith("[driver-too-old]")

    set_gpu("A100")
    space.create("new", pod_spec(image))
    assert space.await_phase("new", "Running", 300)["status"]["containerStatuses"][0]["ready"]
