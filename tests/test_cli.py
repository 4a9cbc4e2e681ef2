import json
import re
import subprocess
import sys

import pytest
from helpers import AAA, bundle_run, run, table_of

from thrombus.datasets.cases import read_cases
from thrombus.report.tables import write_csv
from thrombus.scan.labels import load_label
from thrombus.scan.read import load_scan


def assert_failed_without_a_mask(folder):
    assert sorted(path.name for path in folder.iterdir()) == ["report.html", "result.json"]
    assert json.loads((folder / "result.json").read_text())["status"] == "failed"


def test_the_demo_finds_both_and_draws_them(tmp_path):
    demo = run("demo", "-o", tmp_path)
    stroke, aneurysm = map(float, re.findall(r"Dice (\d\.\d+)", demo.stdout))
    assert (demo.exit_code, stroke > 0.6, aneurysm > 0.85) == (0, True, True)
    assert (tmp_path / "demo.png").read_bytes().startswith(b"\x89PNG")


def test_help_and_the_reader_do_not_import_torch():
    check = "import sys, thrombus.cli.main, thrombus.scan.read; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0


@pytest.mark.parametrize(
    "arguments", [["stroke"], ["aaa", "x.nii", "--cases", "c.csv"], ["aaa", "x.nii", "--set", "a"]]
)
def test_a_wrong_command_line_exits_with_2(arguments, tmp_path):
    assert run(*arguments, "-o", tmp_path).exit_code == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], r"broken\.nii\.gz: it cannot be read.*export it again"),
        (["--weights", "absent.pt"], r"absent\.pt: there is no such weights file"),
        (["--set", "min_lenght_mm=3"], "no such setting. Did you mean min_length_mm"),
        (["--device", "abacus"], "device abacus"),
    ],
)
def test_bad_input_gets_one_line_a_failed_result_and_no_mask(tmp_path, options, message):
    (tmp_path / "broken.nii.gz").write_text("not a scan")
    command = run("aaa", tmp_path / "broken.nii.gz", *options, "-o", tmp_path / "out")
    [line] = command.stderr.splitlines()
    assert (command.exit_code, bool(re.search(message, line))) == (1, True), line
    assert_failed_without_a_mask(tmp_path / "out" / "broken")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["aaa", "absent.nii"], "no such file"), (["stroke", "--ncct", ".", "--model", "ad"], "no such bundle")],
)
def test_a_slip_of_the_keys_is_refused_without_waiting_for_torch(tmp_path, arguments, cause):
    command = [sys.executable, "-X", "importtime", "-m", "thrombus", *arguments, "-o", "out"]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (ended.returncode, cause in ended.stderr) == (1, True)
    assert not re.search(r"\| +torch$", ended.stderr, re.MULTILINE)
    [row] = table_of(tmp_path / "out" / "results.csv")
    assert_failed_without_a_mask(tmp_path / "out" / row["case"])


def test_bad_input_under_monai_bundle_run(tmp_path):
    command = bundle_run(AAA, "inference", "--cta", tmp_path / "absent.nii", "--output_dir", tmp_path)
    assert command.returncode == 1
    assert command.stderr.splitlines()[-1].endswith(
        "absent.nii: there is no such file or folder. Check the path."
    )
    assert_failed_without_a_mask(tmp_path / "absent")


def test_a_misspelt_option_under_monai_bundle_run_is_reported(tmp_path):
    command = bundle_run(AAA, "inference", "--cta", "x.nii", "--ouput_dir", tmp_path, cwd=tmp_path)
    assert command.returncode == 1
    assert command.stderr.splitlines()[-1].endswith("no such setting. Did you mean output_dir?")
    assert not list(tmp_path.iterdir())


def test_a_cohort_goes_on_past_bad_cases_and_exits_with_the_worst(aneurysm_case, stroke_case, tmp_path):
    rows = [
        {"case": "lost", "cta": "lost.nii"},
        {"case": "head", "cta": stroke_case["ncct"]},
        {"case": "sac", "cta": aneurysm_case["cta"]},
    ]
    write_csv(tmp_path / "all.csv", rows)
    write_csv(tmp_path / "head.csv", rows[1:2])
    assert run("aaa", "--cases", tmp_path / "all.csv", "-o", tmp_path / "out").exit_code == 1
    assert run("aaa", "--cases", tmp_path / "head.csv", "-o", tmp_path / "out").exit_code == 3
    table = [line.split(",")[:2] for line in (tmp_path / "out" / "results.csv").read_text().splitlines()]
    assert table[1:] == [["head", "inconclusive"], ["lost", "failed"], ["sac", "thrombus"]]


@pytest.mark.parametrize("task", ["stroke", "aaa"])
def test_simulate_writes_a_usable_list_and_repeats_with_its_seed(task, tmp_path):
    for name in "ab":
        assert run("simulate", task, "--seed", 3, "-o", tmp_path / name).exit_code == 0
    [first], [second] = (read_cases(tmp_path / name / "cases.csv") for name in "ab")
    assert (load_scan(first.cta).array == load_scan(second.cta).array).all()
    assert load_label(first.label).array.any()
    assert (first.point_mm is not None) == (task == "stroke")
    assert run("simulate", task, "-o", tmp_path / "a").exit_code == 1  # the list there is kept
