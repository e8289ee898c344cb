"""What the chart renders and refuses."""

import json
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


def test_each_alert_fires_on_its_trouble_alone(tmp_path):
    """By Prometheus's own evaluator, an hour into each trouble."""
    manifest = run("helm", "template", CHART, REQUIRED, "--set=monitoring.alerts=true", "-s=templates/monitoring.yaml")
    (tmp_path / "rules.yaml").write_text(manifest.split("\nspec:\n")[1])
    source = (TOOLS.parent.parent / "cluster" / "metrics.h").read_text()
    assert set(re.findall(r"cudagate_\w+", manifest)) <= set(re.findall(r"cudagate_\w+", source))
    healthy = {
        "cudagate_inspector_up": "1+0x60",
        'cudagate_verdicts_total{verdict="runs"}': "0+20x60",
        'cudagate_verdicts_total{verdict="unknown"}': "0+1x60",
        'cudagate_errors_total{action="post an event"}': "0+1x60",
        'apiserver_admission_webhook_fail_open_count{name="other.example.com"}': "0+1x60",
    }
    troubles = {
        None: {},
        "CudagatePodsUnjudged": {'cudagate_verdicts_total{verdict="unknown"}': "0+3x60"},
        "CudagateWebhookFailingOpen": {
            'apiserver_admission_webhook_fail_open_count{name="bind.cudagate.io"}': "0+1x60"
        },
        "CudagateWebhookAbsent": {"cudagate_inspector_up": "1"},
        "CudagateInspectorDown": {"cudagate_inspector_up": "0+0x60"},
        "CudagateCannotReleasePods": {'cudagate_errors_total{action="update a held pod"}': "0+1x60"},
    }
    assert set(troubles) == {None, *re.findall(r"alert: (\w+)", manifest)}
    tests = []
    for alert, trouble in troubles.items():
        firing = [{"labels": f'{{alertname="{alert}"}}', "value": 1}] if alert else []
        series = [{"series": name, "values": values} for name, values in (healthy | trouble).items()]
        query = {"expr": 'sum by (alertname) (ALERTS{alertstate="firing"})', "eval_time": "1h", "exp_samples": firing}
        tests.append({"interval": "1m", "input_series": series, "promql_expr_test": [query]})
    (tmp_path / "tests.json").write_text(json.dumps({"rule_files": ["rules.yaml"], "tests": tests}))
    run("promtool", "test", "rules", tmp_path / "tests.json")
