import shutil
from pathlib import Path

import pytest
from helpers import TINY_STROKE, dice, listed, options, record_of, run, table_of

from thrombus.nets.weights import read_weights
from thrombus.pipeline.catalogue import find_bundle
from thrombus.report.tables import write_csv


def test_a_users_own_fusion_trains_and_joins_table_2(stroke_case, cache, tmp_path):
    bundle = shutil.copytree(find_bundle("add"), tmp_path / "my_max")
    manual = (Path(__file__).parents[1] / "docs" / "extending.md").read_text(encoding="utf-8")
    (bundle / "my_max.py").write_text(manual.split("```python\n")[1].split("```")[0])
    for path in bundle.glob("configs/*.json"):
        text = path.read_text().replace(
            "thrombus.bundles.stroke_thrombus_add.scripts.network.AddUNet", "my_max.MaxUNet"
        )
        path.write_text(text.replace("stroke_thrombus_add", "my_max"))
    rows = [
        {"case": name, "split": split} | stroke_case.row
        for name, split in zip("abc", ("train", "val", "test"), strict=True)
    ]
    write_csv(cases := tmp_path / "cases.csv", rows)
    settings = options(TINY_STROKE | cache | {"shared_layers": "true"})
    assert (
        run("train", bundle, "--cases", cases, "--epochs", 1, *settings, "-o", tmp_path / "run").exit_code
        == 0
    )
    assert read_weights(tmp_path / "run" / "model.pt")[1]["name"] == "my_max"
    command = run(
        "tables",
        "stroke",
        "--cases",
        cases,
        "--model",
        bundle,
        "--weights",
        tmp_path / "run",
        "-o",
        tmp_path / "out",
    )
    assert command.exit_code == 0, command.output
    table = {row["Network"]: row for row in table_of(tmp_path / "out" / "table2.csv")}
    assert list(table) == ["weighted_sum", "concat", "add", "unet", "ncct_only", "my_max"]
    assert {row["Cases"] for row in table.values()} == {"1"}
    assert float(table["weighted_sum"]["Dice"]) > 0.75
    points = {str(record_of(tmp_path / "out" / "results" / name / "c")["point_ras_mm"]) for name in table}
    assert len(points) == 1
    assert [len(table_of(tmp_path / "out" / f"table{n}.csv")) for n in (1, 3, 4)] == [2, 1, 4]


def test_the_aneurysm_tables_score_a_backbone_alone_and_with_the_biclstm(
    aneurysm_case, aneurysm_result, tmp_path
):
    assert (
        run(
            "tables", "aaa", "--cases", listed(tmp_path, aneurysm_case, "a"), "-o", tmp_path / "out"
        ).exit_code
        == 0
    )
    alone, refined = table_of(tmp_path / "out" / "table2.csv")
    expected = dice(aneurysm_result.thrombus.array, aneurysm_case.truth.volumes["label"].array)
    assert (refined["Method"], refined["Whole-scan Dice"]) == ("unet + Bi-CLSTM of 5", f"{expected:.3f}")
    assert alone["TO"] != refined["TO"]
    assert float(alone["TO"]) + float(alone["FN"]) == pytest.approx(1, abs=0.002)
