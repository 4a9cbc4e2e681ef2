"""Against the real MONAI Label and MONAI Deploy, and exports in an environment without this project."""

import gzip
import json
import re
import shutil
import socket
import subprocess
import time
import venv
from contextlib import chdir
from importlib.metadata import distribution
from pathlib import Path
from urllib.error import HTTPError, URLError
from urllib.parse import urlencode
from urllib.request import ProxyHandler, Request, build_opener

import nibabel as nib
import numpy as np
import pytest
from helpers import AAA, LOCATOR, STROKE, STROKES, dice, documented_commands, record_of, run
from monai.bundle import verify_metadata
from packaging.requirements import Requirement

from thrombus.nets.weights import save_weights
from thrombus.pipeline.bundle import build, parse_config
from thrombus.pipeline.catalogue import find_bundle
from thrombus.report.tables import write_csv
from thrombus.scan.grid import Volume
from thrombus.scan.labels import load_label
from thrombus.scan.resample import resample
from thrombus.simulate.dicom import write_series

pytestmark = pytest.mark.hosts
ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def zoo(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("exported")):
        [[_, command, _, *options]] = documented_commands("export.md", "Export")
        for bundle in (*STROKES, LOCATOR, AAA):
            assert run(command, bundle, *options).exit_code == 0
    for archive in folder.glob("zoo/*.zip"):
        shutil.unpack_archive(archive, folder / "unpacked")
    return folder / "unpacked"


@pytest.fixture(scope="module")
def bare_python(zoo, tmp_path_factory):
    """An environment that links to the packages a bundle names and to what they need, and to no others."""
    venv.create(folder := tmp_path_factory.mktemp("bare"), symlinks=True)
    [site], seen = folder.glob("lib/*/site-packages"), set()
    wanted = [Requirement(line) for line in (zoo / AAA / "requirements.txt").read_text().split()]
    for requirement in wanted:
        if (key := (requirement.name.lower(), *requirement.extras)) in seen:
            continue
        seen.add(key)
        found = distribution(requirement.name)
        for top in {file.parts[0] for file in found.files} - {"..", "__pycache__"}:
            if not (site / top).exists():
                (site / top).symlink_to(found.locate_file(top))
        extras = [{"extra": extra} for extra in ("", *requirement.extras)]
        wanted += [
            r
            for r in map(Requirement, found.requires or [])
            if not r.marker or any(map(r.marker.evaluate, extras))
        ]
    assert subprocess.run(
        [folder / "bin" / "python", "-c", "import thrombus"], capture_output=True, check=False
    ).returncode
    return folder / "bin" / "python"


@pytest.mark.parametrize("bundle", [*STROKES, LOCATOR, AAA])
def test_an_export_gives_the_command_lines_mask(
    bundle, zoo, bare_python, stroke_case, aneurysm_case, tmp_path
):
    scans = (
        ["--cta", aneurysm_case["cta"]]
        if bundle == AAA
        else ["--ncct", stroke_case["ncct"], "--cta", stroke_case["cta"]]
    )
    config = ["--bundle_root", zoo / bundle, "--config_file", zoo / bundle / "configs" / "inference.json"]
    subprocess.run(
        [bare_python, "-m", "monai.bundle", "run", *config, *scans, "--output_dir", "a"],
        cwd=tmp_path,
        check=True,
    )
    run(
        *(["aaa", scans[1]] if bundle == AAA else ["stroke", "--model", bundle, *scans]), "-o", tmp_path / "b"
    )
    exported, own = (load_label(next(tmp_path.glob(f"{name}/*/thrombus.nii.gz"))).array for name in "ab")
    assert np.array_equal(exported, own)
    assert own.any() or bundle.endswith("ncct_only")


def test_two_exports_load_in_one_process_each_with_its_own_network(zoo, bare_python, tmp_path):
    save_weights(build(parse_config("add", "inference", width=2), "network"), tmp_path / "narrow.pt")
    assert run("export", "add", "--weights", tmp_path / "narrow.pt", "-o", tmp_path).exit_code == 0
    script = """
import sys, pathlib, monai.bundle
for root in map(pathlib.Path, sys.argv[1:]):
    sys.path.append(str(root))
    network = monai.bundle.load(root.name, bundle_dir=root.parent, source="local")
    print("loaded", type(network).__name__, network.head.in_channels, network.card["trained_on"][:7])
"""
    roots = [zoo / STROKE, tmp_path / "stroke_thrombus_add"]
    said = subprocess.run(
        [bare_python, "-c", script, *roots], capture_output=True, text=True, cwd=tmp_path, check=False
    )
    assert re.findall("loaded (.*)", said.stdout) == ["WeightedSumUNet 8 simulat", "AddUNet 2 nothing"], (
        said.stderr
    )
    assert "have not been scored" in (roots[1] / "README.md").read_text(encoding="utf-8")


def test_an_export_follows_the_zoos_rules(zoo, real_data):
    for folder in zoo.iterdir():
        verify_metadata(
            str(folder / "configs" / "metadata.json"), str(real_data / "monai" / "meta_schema_20240725.json")
        )
        assert (
            "Cancer Imaging Archive" in (text := (folder / "docs" / "data_license.txt").read_text())
            or "Visible Human" in text
        )
        assert all(
            (folder / name).is_file() for name in ("LICENSE", "configs/logging.conf", "docs/README.md")
        )
        assert "../" not in (folder / "README.md").read_text(encoding="utf-8")


class Server:
    def __init__(self, port, folder):
        self.port, self.folder = port, folder

    def ask(self, method, path, body=None, headers=None):
        request = Request(f"http://127.0.0.1:{self.port}/{path}", body, headers or {}, method=method)
        return build_opener(ProxyHandler({})).open(request, timeout=300)

    def infer(self, model, image, output="image", **params):
        body = urlencode({"params": json.dumps(params)}).encode()
        content = self.ask("POST", f"infer/{model}?image={image}&output={output}", body).read()
        return (
            json.loads(content)
            if output == "json"
            else nib.Nifti1Image.from_bytes(gzip.decompress(content)).get_fdata()
        )


@pytest.fixture(scope="module")
def server(stroke_case, aneurysm_case, tmp_path_factory):
    folder = tmp_path_factory.mktemp("label")
    rows = [{"case": "head"} | stroke_case.row, {"case": "sac"} | aneurysm_case.row]
    write_csv(folder / "cases.csv", [row | {"label": None} for row in rows])
    prepare, serve = documented_commands("label.md", "Start")
    with chdir(folder):
        assert run(*prepare[1:]).exit_code == 0
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    process = subprocess.Popen([ROOT / ".venv-label" / "bin" / serve[0], *serve[1:-1], str(port)], cwd=folder)
    server = Server(port, folder)
    try:
        while True:
            assert process.poll() is None
            try:
                server.ask("GET", "info/")
                break
            except URLError:
                time.sleep(0.5)
        yield server
    finally:
        process.kill()
        process.wait()


def test_one_label_server_segments_both_tasks_and_takes_a_click(
    server, stroke_case, stroke_result, aneurysm_result
):
    answer = server.ask("GET", "info/", headers={"Origin": "http://page.invalid"})
    assert "access-control-allow-origin" not in answer.headers
    assert json.load(answer)["models"]["weighted_sum_click"]["type"] == "deepgrow"
    assert dice(server.infer("weighted_sum", "head"), stroke_result.thrombus.array) > 0.97
    assert dice(server.infer("aaa", "sac"), aneurysm_result.thrombus.array) > 0.99
    grid = stroke_result.thrombus.grid
    click = grid.to_index(stroke_case.point).round().tolist()
    record = server.infer("weighted_sum_click", "head", "json", foreground=[click], background=[])
    assert (record["status"], record["point_ras_mm"]) == (
        "thrombus",
        pytest.approx(grid.to_world(click), abs=0.01),
    )
    with pytest.raises(HTTPError) as refusal:
        server.infer("aaa", "head")
    assert json.load(refusal.value)["detail"].startswith("inconclusive: ")


def test_a_submitted_label_trains_the_weights_that_are_served_next(server, stroke_case):
    form = b'--x\r\nContent-Disposition: form-data; name="label"; filename="l.nii.gz"\r\n\r\n%b\r\n--x--\r\n'
    headers = {"Content-Type": "multipart/form-data; boundary=x"}
    server.ask(
        "PUT", "datastore/label?image=head&tag=final", form % stroke_case["label"].read_bytes(), headers
    )
    server.ask(
        "POST", "train/add", b'{"max_epochs": 1, "steps_per_epoch": 2}', {"Content-Type": "application/json"}
    )
    while (task := json.load(server.ask("GET", "train/")))["status"] in ("SUBMITTED", "RUNNING"):
        time.sleep(1)
    assert task["status"] == "DONE", task
    assert server.infer("add", "head", "json")["model"]["trained_on"].startswith("1 labelled case")
    shutil.copy(find_bundle(AAA) / "models" / "model.pt", server.folder / "studies_app" / "model" / "add.pt")
    with pytest.raises(HTTPError) as refusal:
        server.infer("add", "head")
    assert f"weights are for {AAA}" in json.load(refusal.value)["detail"]


def test_each_deploy_application_gives_the_command_lines_mask(
    stroke_study, aneurysm_case, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(stroke_study, "stroke_study")
    cta = aneurysm_case.truth.volumes["cta"]
    oblong = cta.grid.rescaled((0.8, 1.2, 1))
    write_series(tmp_path / "aaa_study", Volume(resample(cta, oblong), oblong.affine))
    python = ROOT / ".venv-deploy" / "bin" / "python"
    for program, *arguments in documented_commands("deploy.md", "Run"):
        code = (
            subprocess.run([python, *arguments], check=False).returncode
            if program == "python"
            else run(*arguments).exit_code
        )
        assert code == 0
    for task in ("stroke", "aaa"):
        run(task, f"{task}_study", "-o", "own")
        own = load_label(f"own/{task}_study/thrombus.nii.gz")
        assert dice(load_label(f"{task}_results/thrombus.dcm", own.grid).array, own.array) >= 0.99
    subprocess.run(
        [python, f"apps/{AAA}_deploy", "-i", stroke_study / "SE4", "-o", "aaa_results"], check=True
    )
    assert record_of(tmp_path / "aaa_results")["status"] == "inconclusive"
    assert [path.name for path in tmp_path.glob("aaa_results/*.dcm")] == ["measurements.dcm"]
    assert b"Give a CTA" in (tmp_path / "aaa_results" / "measurements.dcm").read_bytes()
