"""What the chart renders and refuses."""

import re
import shutil

import pytest
from harness import CHART, TOOLS, attempt, run

REQUIRED = "--set=image.repository=registry.example/cudagate"


@pytest.mark.parametrize(
    "value",
    [
        "mode=block",
        "maxHold=5",
        "maxHold=0s",
        "maxhold=5m",
        "fleet=growing",
        "findings.no-kernel=warns",
        "findings.ptx-jit=deny",
        "pools[0]=L4",
        "webhook.port=443",
        "webhook.replica=3",
        "registries.plainHttp[0]=http://registry",
        "registries.caBundle=ca.crt",
        "plugin.toolkitVersion=1",
        "plugin.runtime=docker",
    ],
)
def test_a_wrong_value_is_refused_by_name(value):
    result = attempt("helm", "template", CHART, REQUIRED, f"--set={value}")
    assert result.returncode != 0
    assert re.findall(r"([\w-]+)(?:\[0\])?=", value)[0] in result.stderr


def test_the_first_releases_values_alone_suffice(tmp_path):
    """They are all that `helm upgrade --reuse-values` passes on."""
    old = shutil.copytree(CHART, tmp_path / "chart")
    shutil.copy(TOOLS.parent / "stored" / "values-1.yaml", old / "values.yaml")

    def kinds(chart):
        return sorted(re.findall("^kind: .*", run("helm", "template", chart, REQUIRED, "--set=mode=false"), re.M))

    assert kinds(old) == kinds(CHART)


def test_the_options_that_the_sandbox_cannot_run_are_rendered():
    options = "webhook.certificate.source=certManager,registries.podSecrets.enabled=false"
    options += ",monitoring.alerts=true,monitoring.serviceMonitor=true"
    manifest = run("helm", "template", "cudagate", CHART, REQUIRED, f"--set={options}")
    for kind in ["Issuer", "Certificate", "ServiceMonitor", "PrometheusRule"]:
        assert f"\nkind: {kind}\n" in manifest
    assert "cert-manager.io/inject-ca-from: default/cudagate-webhook" in manifest
    assert manifest.count("secretName: cudagate-issued") == 2
    assert "resources: [secrets]" not in manifest
    source = (TOOLS.parent.parent / "webhook" / "metrics.h").read_text()
    assert set(re.findall(r"cudagate_\w+", manifest)) <= set(re.findall(r"cudagate_\w+", source))
