"""The chart against a real API server and its controllers. No pod runs."""

import json
import subprocess

import pytest

from tests.cluster.waiting import eventually
from tests.deploy.container import contents, expand

PIPELINE = {"pipeline": "pipeline.yaml", "state": "s3://bucket/state"}
EVERYTHING = PIPELINE | {
    "files": {"pipeline.yaml": "steps: {}", "lib/steps.py": ""},
    "sharedVolume": {"claim": "shared"},
    "serve": {"enabled": True, "tlsSecret": "https"},
    "ledger": {"enabled": True, "usersSecret": "users"},
    "s3": {"secret": "keys", "region": "here"},
    "image": {"pullSecrets": ["pull"]},
    "workers": {"scratch": {"storageClass": "fast"}, "pod": {"nodeSelector": {"pool": "batch"}}},
}


def components(release):
    return sorted(
        p["metadata"]["labels"]["app.kubernetes.io/component"] for p in release.all("pods")
    )


def container_of(workload):
    return workload["spec"]["template"]["spec"]["containers"][0]


def secrets_of(release):
    return [release.get("secrets", f"demo-weir-{n}") for n in ["credentials", "serve", "ledger"]]


def test_every_pod_is_admitted_as_restricted_and_secrets_outlive_an_upgrade(release, tmp_path):
    release.install(EVERYTHING)
    release.kubectl("create", "job", "submitted", "--from=cronjob/demo-weir-submit")
    expected = ["driver", "ledger", "serve", "submit", "workers", "workers"]
    eventually(lambda: components(release) == expected)

    lax = release.all("pods", "workers")[0]["spec"]
    assert lax["nodeSelector"].keys() == {"pool", "kubernetes.io/arch", "kubernetes.io/os"}
    del lax["securityContext"]
    pod = {"metadata": {"name": "lax"}, "spec": lax}
    assert "violates PodSecurity" in release.plane.request("POST", release.path("pods"), pod).text

    before = secrets_of(release)
    release.install(EVERYTHING | {"image": {"tag": "next"}})
    assert [s["data"] for s in secrets_of(release)] == [s["data"] for s in before]
    for name, data in contents(before[0]).items():
        (tmp_path / name).write_bytes(data)
    verify = ["openssl", "verify", "-CAfile", "ca.crt", "-verify_hostname", "weir", "tls.crt"]
    subprocess.run(verify, cwd=tmp_path, check=True)

    release.uninstall()
    assert release.all("secrets") == []
    kept = release.get("persistentvolumeclaims", "demo-weir-ledger")
    assert "deletionTimestamp" not in kept["metadata"]


def test_only_a_new_run_number_starts_a_driver(release):
    def jobs():
        return {job["metadata"]["name"]: job["metadata"]["uid"] for job in release.all("jobs")}

    release.install(PIPELINE)
    first = jobs()
    for early in [{"run": 2}, {"schedule": "@daily"}]:
        assert "has not ended" in release.try_install(PIPELINE | {"driver": early}).stderr
    (pod,) = eventually(lambda: release.all("pods", "driver"))
    status = f"{release.path('pods')}/{pod['metadata']['name']}/status"
    release.plane.request("PATCH", status, {"status": {"phase": "Failed"}})
    eventually(lambda: '"type": "Failed"' in json.dumps(release.all("jobs")))
    assert len(release.all("pods", "driver")) == 1

    release.install(PIPELINE | {"image": {"tag": "next"}, "params": {"year": 2024}})
    assert jobs() == first
    release.install(PIPELINE | {"driver": {"run": 2}})
    both = jobs()
    assert both.keys() - first.keys() == {"demo-weir-driver-2"}
    rollback = release.run("helm", "rollback", "demo")
    assert rollback.returncode == 0, rollback.stderr
    assert jobs() == both | first
    assert "left from an earlier" in release.try_install(PIPELINE | {"driver": {"run": 2}}).stderr

    release.kubectl("delete", "job", *both)
    assert "No driver:" in release.try_install(PIPELINE | {"workers": {"replicas": 3}}).stdout
    assert jobs() == {}


def test_users_own_objects_limits_and_text(release):
    words = ["--", "$(WEIR_WORKERS) $$ {{ fail 1 }}", 'a"\nb: [c', "007"]
    monitor = {"namespaceSelector": {"matchLabels": {"name": "monitoring"}}}
    release.install(
        {
            "driver": {"binary": "/data/job", "args": words, "schedule": "0 3 * * *"},
            "workers": {
                "resources": {"limits": {"cpu": None, "memory": "1.5Gi"}, "requests": {"cpu": 3}},
                "memoryPercent": 50,
                "podLabels": {"team": "data", "app.kubernetes.io/component": "other"},
            },
            "credentials": {"secret": "mine"},
            "filesConfigMap": "my-files",
            "serviceAccount": {"name": "my-account"},
            "networkPolicy": {"monitors": [monitor], "clients": []},
        }
    )
    schedule = release.get("cronjobs", "demo-weir-driver")["spec"]
    assert schedule["concurrencyPolicy"] == "Forbid"
    command = container_of(schedule["jobTemplate"])["command"]
    assert [expand(word, {"WEIR_WORKERS": "!"}) for word in command] == ["/data/job", *words]
    pod = schedule["jobTemplate"]["spec"]["template"]["spec"]
    volumes = {volume["name"]: volume for volume in pod["volumes"]}
    assert volumes["credentials"]["secret"]["secretName"] == "mine"
    assert volumes["files"]["configMap"]["name"] == "my-files"
    assert pod["serviceAccountName"] == "my-account"
    assert release.all("secrets", "credentials") == release.all("serviceaccounts") == []
    (deployment,) = release.all("deployments")
    assert "--memory=768MiB" in container_of(deployment)["command"]
    (slots,) = (entry for entry in container_of(deployment)["env"] if entry["name"] == "WEIR_SLOTS")
    assert slots["valueFrom"]["resourceFieldRef"]["resource"] == "requests.cpu"
    labels = deployment["spec"]["template"]["metadata"]["labels"]
    assert (labels["team"], labels["app.kubernetes.io/component"]) == ("data", "workers")

    workers, metrics = release.all("networkpolicies")[0]["spec"]["ingress"]
    assert [port["port"] for port in workers["ports"] + metrics["ports"]] == [7077, 9090]
    assert (len(workers["from"]), metrics["from"]) == (1, [monitor])


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"pipeline": "pipeline.yaml"}, "state must outlive its pod"),
        (PIPELINE | {"state": "/data/state"}, "state must outlive its pod"),
        (EVERYTHING | {"state": "data/state"}, "state must outlive its pod"),
        (EVERYTHING | {"state": "/data/../database"}, "state must outlive its pod"),
        (PIPELINE | {"driver": {"args": ["--state=/tmp"]}}, "not --state"),
        ({"workers": {"resources": {"limits": {"cpu": None}}}}, "limits.cpu or requests.cpu"),
        ({"workers": {"pod": {"volumes": []}}}, "workers.pod.volumes"),
        ({"driver": {"pod": {"initContainers": []}}}, "driver.pod.initContainers"),
        ({"serve": {"enabled": True}}, "set `pipeline`"),
        ({"workers": {"replica": 3}}, "replica"),
        ({"workers": {"resources": {"limits": {"memory": "4GB"}}}}, "4GB is not a size"),
        ({"files": {"../etc/passwd": ""}}, "not a path inside /app"),
    ],
)
def test_wrong_values_are_refused(release, values, message):
    assert message in release.try_install(values).stderr


def test_state_may_be_on_the_shared_volume(release):
    release.install(PIPELINE | {"state": "/s/state", "sharedVolume": {"claim": "c", "path": "/s/"}})
    driver = container_of(release.all("jobs")[0])
    assert "--state=/s/state" in driver["command"]
    assert {"name": "WEIR_CONNECT_SECONDS", "value": "60"} in driver["env"]
