"""Debian's Prometheus, scraping two daemons with the shipped rules."""

import contextlib
import re
import subprocess

import pytest
import yaml

from fallbacks.stand_ins import TEMPLATES
from healthd.web.metrics import METRICS
from tests.support import bmad, driven
from tests.support.http import Client, free_port
from tests.support.needs import need_program
from tests.support.world import REPOSITORY, World, wait_for, write

RULES = TEMPLATES / "prometheus/alerts.yml"


def promtool(*arguments, input=None):
    done = subprocess.run([need_program("promtool"), *arguments], input=input, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def start_prometheus(world, token, targets):
    """Returns a function that gives a query's value for each instance, or None while Prometheus is starting."""
    job = {
        "job_name": "healthd",
        "authorization": {"credentials_file": str(token)},
        "static_configs": [{"targets": targets}],
    }
    often = {"scrape_interval": "1s", "evaluation_interval": "200ms"}
    settings = {"global": often, "rule_files": [str(RULES)], "scrape_configs": [job]}
    config, port = write(world.base / "prometheus.yml", yaml.safe_dump(settings)), free_port()
    flags = [
        f"--config.file={config}",
        f"--storage.tsdb.path={world.base}/tsdb",
        f"--web.listen-address=127.0.0.1:{port}",
        "--scrape.discovery-reload-interval=100ms",
    ]
    world.start([need_program("prometheus"), *flags])

    def query(expression):
        with contextlib.suppress(OSError, ValueError):
            found = Client(port)("GET /api/v1/query", query=expression).json["data"]["result"]
            return {one["metric"]["instance"]: float(one["value"][1]) for one in found}

    return query


def listening_daemon(world, address):
    world.settings(f"[http]\nport = {address.partition(':')[2]}\n")
    driven.start(world)


def test_prometheus_scrapes_two_daemons_and_alerts_on_the_broken_one(world, v3):
    token = write(world.state / "http-token", "one-token-for-the-whole-fleet\n")
    first, second = (f"127.0.0.1:{free_port()}" for _ in range(2))
    # It takes five seconds to find its targets, so the daemons start meanwhile.
    query = start_prometheus(world, token, [first, second])
    listening_daemon(world, first)
    with pytest.MonkeyPatch.context() as patch, World(patch) as other:
        broken = bmad.small_v3(other.project)
        write(other.state / "http-token", token.read_text())
        write(broken.root / "healthd.toml", '[[files]]\npath = "a.json"\n')
        write(broken.root / "a.json", '{\n<<<<<<< HEAD\n"a": 1\n=======\n"a": 2\n>>>>>>> topic\n}\n')
        listening_daemon(other, second)
        v3.pm.unlink()
        wait_for(lambda: query('healthd_status{workspace!="~"}') == {first: 0, second: 2}, "both daemons", 60)
        wait_for(lambda: query('healthd_repairs_total{outcome="applied"} > 0') == {first: 1}, "the repair")
        wait_for(lambda: query('ALERTS{alertname="HealthdWorkspaceCritical"}') == {second: 1}, "the alert")
        assert query('healthd_finding{code="config.conflict"}') == {second: 1}
        text = Client(other.state)("GET /metrics").text
    promtool("check", "metrics", input=text)
    assert set(re.findall(r"^healthd_\w+", text, re.MULTILINE)) == set(METRICS)


def test_rules_and_docs_name_only_real_metrics():
    promtool("check", "rules", RULES)
    assert set(re.findall(r"healthd_\w+", RULES.read_text())) <= set(METRICS)
    assert set(re.findall(r"healthd_\w+", (REPOSITORY / "docs/reference/http.md").read_text())) == set(METRICS)


def test_each_rule_fires_when_it_should_and_none_on_a_healthy_daemon(world):
    size = {"healthd_disk_size_bytes": "1000x120"}
    healthy = {
        'up{job="healthd"}': "1x120",
        "healthd_status": "0x120",
        "healthd_pending_consents": "0x120",
        'healthd_repairs_total{outcome="applied"}': "0x100 1x20",
        'healthd_repairs_total{outcome="failed"}': "0x120",
        "healthd_memory_queued_writes": "0x110 3x10",
        "healthd_disk_free_bytes": "100x120",
        "healthd_last_check_timestamp_seconds": "0+60x120",
        **size,
    }
    causes = {
        "HealthdDown": {'up{job="healthd"}': "0x120"},
        "HealthdWorkspaceCritical": {"healthd_status": "2x120"},
        "HealthdWorkspaceDegraded": {"healthd_status": "1x120"},
        "HealthdConsentWaiting": {"healthd_pending_consents": "1x120"},
        "HealthdRepairsRepeat": {'healthd_repairs_total{outcome="applied"}': "0+1x120"},
        "HealthdRepairsFail": {'healthd_repairs_total{outcome="failed"}': "0x115 1x5"},
        "HealthdMemoryQueueStuck": {"healthd_memory_queued_writes": "3x120"},
        "HealthdDiskFillsSoon": {"healthd_disk_free_bytes": "200-1x120"},
        "HealthdChecksStalled": {"healthd_last_check_timestamp_seconds": "0x120"},
    }
    assert set(causes) == {rule["alert"] for rule in yaml.safe_load(RULES.read_text())["groups"][0]["rules"]}
    tests = [
        {
            "interval": "1m",
            "input_series": [{"series": name, "values": values} for name, values in {**healthy, **cause}.items()],
            "promql_expr_test": [
                {
                    "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
                    "eval_time": "2h",
                    "exp_samples": [{"labels": f'{{alertname="{alert}"}}', "value": 1}] if alert else [],
                }
            ],
        }
        for alert, cause in {None: {}, **causes}.items()
    ]
    promtool("test", "rules", write(world.base / "t.yml", yaml.safe_dump({"rule_files": [str(RULES)], "tests": tests})))
