"""The image's files, started as the Dockerfile, the chart and KServe would start them."""

import json
import shutil
import ssl
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from deploy.dockerfile import read_stages, run_stage
from deploy.pod import Pod, new_network
from harness.certificates import authority
from harness.client import TIMEOUT
from harness.models import offset
from harness.processes import wait_for
from harness.python import scripted
from harness.server import tensor

pytestmark = pytest.mark.full

TARGETS = ["cpu", "cuda", "python", "pytorch"]
ONNX = offset("onnx", {1: 10})
REQUEST = {"inputs": [tensor("X", "INT32", [1], [1])]}
ON_A_VOLUME = {"volume": {"persistentVolumeClaim": {"claimName": "models"}}}
HANDLER = """
def handle(rows, context):
    return rows and [sum(row.get("body", row)["numbers"]) for row in rows]
"""
# Answers with its user, and with how many places outside /tmp it can write to.
INSPECTOR = """
places = ["/", "/usr/local/bin", "/models", "/dev", os.environ["HOME"], sys.prefix]
return reply([os.getuid(), sum(os.access(place, os.W_OK) for place in places), os.access("/tmp", os.W_OK)])
"""


@pytest.fixture(scope="module")
def stages(deploy):
    return read_stages(deploy / "Dockerfile")


@pytest.fixture(scope="module")
def roots(stages, deploy, command, tmp_path_factory):
    """The files that each target adds to its base."""
    if not shutil.which("dpkg"):
        pytest.skip("the CPU image takes its libraries from a system with dpkg")
    folder = tmp_path_factory.mktemp("image")
    for name in {*stages["cpu"].copied_stages, *stages["python"].copied_stages}:
        run_stage(stages[name], deploy.parent, shutil.which(command[0]), folder / name)
    for target in ("cpu", "python"):
        (folder / target).mkdir()
        for name in stages[target].copied_stages:
            subprocess.run(["cp", "--archive", "--link", f"{folder / name}/.", folder / target], check=True)
    yield {target: folder / target for target in ("cpu", "python")}
    shutil.rmtree(folder)


def python_base():
    """This system's libraries and these tests' Python stand in for the base image, which takes an engine to pull."""
    if sys.base_prefix == "/usr/local":
        pytest.skip("the image's /usr/local would hide these tests' Python")
    folders = ["/usr/bin", "/usr/lib", "/usr/lib64", "/bin", "/lib", "/lib64", sys.prefix, sys.base_prefix]
    # The prefix of a system's own Python would hide the image's /usr/local.
    return [part for folder in folders if folder != "/usr" for part in ("--ro-bind-try", folder, folder)]


@pytest.fixture
def start(spawn, tools, stages, roots, tmp_path):
    """start(target, pod, volumes) runs a pod's container, with a folder for each volume that is no emptyDir."""
    bwrap, pods = tools / "bwrap", []
    trial = subprocess.run([*new_network(bwrap), "true"], capture_output=True, text=True)
    if trial.returncode != 0:
        pytest.skip(f"this system allows no user namespaces: {trial.stderr}")

    def run(target, pod, volumes):
        (container,), stage = pod["containers"], stages[target]
        assert container["securityContext"]["readOnlyRootFilesystem"]
        layers = ["*"] if target == "cpu" else ["home/*", "usr/local"]
        paths = [path for layer in layers for path in roots[target].glob(layer)]
        mounts = [part for path in paths for part in ("--ro-bind", path, f"/{path.relative_to(roots[target])}")]
        empty = [volume["name"] for volume in pod["volumes"] if "emptyDir" in volume]
        for mount in container["volumeMounts"]:
            name, place = mount["name"], mount["mountPath"]
            assert name in empty or mount["readOnly"]
            mounts += ["--tmpfs", place] if name in empty else ["--ro-bind", volumes[name], place]
        if target != "cpu":
            mounts += python_base()
            stage = replace(stage, env={"PATH": f"{Path(sys.executable).parent}:/usr/local/bin", **stage.env})
        pods.append(Pod(spawn, bwrap, stage, container, mounts))
        return pods[-1]

    yield run
    for pod in pods:
        pod.process.kill()


def pod_of(objects):
    return objects["Deployment", "larissa"]["spec"]["template"]["spec"]


def pass_probes(running, pod, tls=None):
    (container,) = pod["containers"]
    ports = {port["name"]: port["containerPort"] for port in container["ports"]}

    def passes(probe):
        if "tcpSocket" in probe:
            running.connect(ports[probe["tcpSocket"]["port"]]).close()
            return True
        get = probe["httpGet"]
        return running.call(ports[get["port"]], get["path"], tls=tls if get["scheme"] == "HTTPS" else None)[0] == 200

    wait_for(running.process, lambda: passes(container["startupProbe"]), "the startup probe passed")
    assert passes(container["readinessProbe"]) and passes(container["livenessProbe"])
    return ports


def infer(running, port, model, **options):
    status, text = running.call(port, f"/v2/models/{model}/infer", REQUEST, **options)
    assert status == 200, text
    return json.loads(text)["outputs"][0]["data"]


def write_archive(file):
    file.parent.mkdir(parents=True, exist_ok=True)
    model = {"modelName": file.stem, "modelVersion": "1.0", "handler": "handler.py"}
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("MAR-INF/MANIFEST.json", json.dumps({"runtime": "python", "model": model}))
        archive.writestr("handler.py", HANDLER)


@pytest.mark.parametrize("target", TARGETS)
def test_every_target_starts_alike_as_the_charts_user(stages, render, target):
    context = pod_of(render(models=ON_A_VOLUME))["securityContext"]
    assert stages[target].settings == stages["cpu"].settings
    assert stages[target].settings["USER"] == f"{context['runAsUser']}:{context['runAsGroup']}" != "0:0"
    assert all(stages[target].env[name] == value for name, value in stages["python"].env.items())


def test_the_cpu_image_is_under_150_mb_and_readable_by_any_user(stages, roots):
    assert stages["cpu"].base == "scratch"
    entries = [path.lstat() for path in roots["cpu"].rglob("*")]
    size = sum(entry.st_size for entry in entries)
    print(f"the CPU image holds {size / 1e6:.1f} MB")
    assert size < 150e6
    assert all(entry.st_mode & 0o004 and bool(entry.st_mode & 0o100) == bool(entry.st_mode & 1) for entry in entries)


def test_the_cpu_image_serves_onnx_and_drains_as_process_1(start, render, tmp_path):
    ONNX.write(tmp_path)
    pod = pod_of(render(models=ON_A_VOLUME, shutdown={"drainDelaySeconds": 2}))
    running = start("cpu", pod, {"models": tmp_path})
    ports = pass_probes(running, pod)
    assert infer(running, ports["http"], "onnx") == [11]
    assert "nv_inference_pending_request_count" in running.call(ports["metrics"], "/metrics")[1]
    running.connect(ports["grpc"]).close()
    running.server().terminate()
    wait_for(running.process, lambda: running.call(ports["http"], "/v2/health/ready")[0] != 200, "it turned not ready")
    assert infer(running, ports["http"], "onnx") == [11]
    assert running.process.wait(TIMEOUT) == 0


@pytest.mark.parametrize("name", ["tritonserver", "torchserve"])
def test_the_cpu_image_answers_to_other_names(stages, roots, name):
    program = roots["cpu"] / stages["cpu"].env["PATH"].lstrip("/") / name
    assert "--model-store" in subprocess.run([program, "--help"], capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("is_mutual", [False, True])
def test_keys_and_certificates_come_from_secrets(start, render, tmp_path, is_mutual):
    ONNX.write(tmp_path / "models")
    signer = authority(tmp_path, "ca")
    signer.issue("tls")
    for role in ("inference", "management"):
        (tmp_path / role).mkdir()
        (tmp_path / role / "keys").write_text(role * 2)
    tls = {"secret": "a", "clientCaSecret": "b" if is_mutual else ""}
    pod = pod_of(render(models=ON_A_VOLUME, tls=tls, keys={"inferenceSecret": "c", "managementSecret": "d"}))
    volumes = {name: tmp_path / name for name in ("models", "inference", "management")}
    running = start("cpu", pod, {**volumes, "tls": tmp_path, "client-ca": tmp_path})
    context = ssl.create_default_context(cafile=signer.certificate)
    port = pass_probes(running, pod, context)["http"]
    if is_mutual:
        with pytest.raises(OSError):
            running.call(port, "/v2/health/live", tls=context)
        client = signer.issue("client")
        context.load_cert_chain(client.certificate, client.key)
    assert infer(running, port, "onnx", tls=context, headers={"X-API-Key": "inference" * 2}) == [11]
    for key, status in (("", 401), ("inference" * 2, 403), ("management" * 2, 200)):
        assert running.call(port, "/v2/logging", tls=context, headers={"X-API-Key": key})[0] == status


def test_a_rebound_page_cannot_upload_through_a_forwarded_port(start, render, tmp_path):
    """kubectl port-forward calls from 127.0.0.1, as a browser on the server's own machine does."""
    ONNX.write(tmp_path)
    pod = pod_of(render(models={**ON_A_VOLUME, "controlMode": "explicit"}))
    running = start("cpu", pod, {"models": tmp_path})
    port = pass_probes(running, pod)["http"]
    page = {"Host": f"rebound.example:{port}", "Origin": f"http://rebound.example:{port}"}
    body = {"parameters": {"config": "{}"}}
    assert running.call(port, "/v2/repository/models/onnx/load", body, page, address="127.0.0.1")[0] == 403


def test_the_python_image_serves_onnx_a_model_py_and_an_archive(start, render, tmp_path):
    ONNX.write(tmp_path)
    scripted("inspector", INSPECTOR).write(tmp_path)
    write_archive(tmp_path / "adder/1/adder.mar")
    pod = pod_of(render(models=ON_A_VOLUME))
    running = start("python", pod, {"models": tmp_path})
    port = pass_probes(running, pod)["http"]
    assert infer(running, port, "onnx") == [11]
    assert infer(running, port, "inspector") == [pod["securityContext"]["runAsUser"], 0, 1]
    assert running.call(port, "/predictions/adder", {"numbers": [1, 2]}) == (200, "3")


def start_under_kserve(start, file, models):
    """KServe fills the templates in, mounts the models and probes port 8080."""
    pod = yaml.safe_load(file.read_text().replace("{{.Labels.serviceEnvelope}}", "kserve"))["spec"]
    pod["containers"][0]["volumeMounts"].append({"name": "models", "mountPath": "/mnt/models", "readOnly": True})
    running = start("python", pod, {"models": models})
    wait_for(running.process, lambda: running.connect(8080), "port 8080 opened").close()
    metrics = [pod["annotations"][f"prometheus.kserve.io/{part}"] for part in ("port", "path")]
    assert running.call(int(metrics[0]), metrics[1])[0] == 200
    return running


def test_the_runtime_in_tritons_place_serves_a_repository(start, deploy, tmp_path):
    ONNX.write(tmp_path)
    running = start_under_kserve(start, deploy / "kserve/triton.yaml", tmp_path)
    assert infer(running, 8080, "onnx") == [11]
    running.connect(9000).close()


def test_the_runtime_in_torchserves_place_serves_a_model_store(start, deploy, tmp_path):
    write_archive(tmp_path / "model-store/adder.mar")
    version = {"defaultVersion": True, "marName": "adder.mar", "minWorkers": 1, "maxWorkers": 1, "batchSize": 1}
    snapshot = {"name": "startup.cfg", "modelCount": 1, "models": {"adder": {"1.0": version}}}
    (tmp_path / "config").mkdir()
    (tmp_path / "config/config.properties").write_text(
        f"enable_envvars_config=true\nmodel_snapshot={json.dumps(snapshot)}"
    )
    running = start_under_kserve(start, deploy / "kserve/torchserve.yaml", tmp_path)
    status, text = running.call(8080, "/v1/models/adder:predict", {"instances": [{"numbers": [1, 2]}]})
    assert (status, json.loads(text)) == (200, {"predictions": [3]})
    running.connect(8081).close()
