"""These tests run inside scripts/sandbox-cluster, one after another, on one installation of the chart."""

import itertools

import pytest
from harness import TOOLS, Namespace, own_log, run

NUMBERS = itertools.count(1)


def pytest_addoption(parser):
    parser.addoption("--max-hold", default="8s", help="the chart's maxHold")


@pytest.fixture(scope="session", autouse=True)
def chart(request):
    run(TOOLS / "install-chart", "--set", f"maxHold={request.config.getoption('--max-hold')}")


@pytest.fixture
def space():
    namespace = Namespace(f"test-{next(NUMBERS)}")
    yield namespace
    # pytest shows these only for a test that failed.
    print(namespace.kubectl("get", "pods,events"), own_log("webhook")[-3000:], own_log("inspector")[-3000:], sep="\n")
    namespace.kubectl("delete", "deployments,daemonsets,pods", "--all", "--wait=false")
