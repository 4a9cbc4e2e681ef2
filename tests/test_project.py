"""The manual's claims about the code."""

import ast
import json
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "tools" / "thrombus"


def test_imports_point_one_way():
    manual = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    layout = manual.split("tools/thrombus/\n")[1].split("tools/benchmarks/")[0]
    order = re.findall(r"(?<=  )(\w+)(?:/|\.py)(?= )", layout)
    backwards = []
    for path in PACKAGE.rglob("*.py"):
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_bytes())) if not own.startswith("__") else ():
            if isinstance(node, ast.ImportFrom) and node.module.startswith("thrombus."):
                imported = node.module.split(".")[1]
                backwards += [f"{path.name}: {imported}"] * (order.index(imported) > order.index(own))
    assert backwards == []


@pytest.mark.parametrize(("section", "bundles"), [("Stroke", "stroke_*"), ("Aneurysm", "aaa_*")])
def test_each_part_of_a_paper_names_real_code_keys_and_tests(section, bundles):
    manual = (ROOT / "docs" / "papers.md").read_text(encoding="utf-8")
    table = manual.split(f"## {section}\n")[1].split("### From paper to code")[1].split("###")[0]
    rows = [line.split("|")[2:5] for line in table.strip().splitlines()[2:]]
    roots = list((ROOT / "bundles").glob(bundles))
    keys = {
        key for root in roots for path in root.glob("configs/*.json") for key in json.loads(path.read_bytes())
    }
    code, named_keys, tests = (re.findall("`(.+?)`", " ".join(column)) for column in zip(*rows, strict=True))
    assert len(rows) >= 8
    assert [name for name in code if not any((root / name).exists() for root in (PACKAGE, *roots))] == []
    assert set(named_keys) - keys == set()
    assert [name for name in tests if not (ROOT / "tests" / name).is_file()] == []
