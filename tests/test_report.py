import base64
import io
import shutil

import numpy as np
import pytest
from helpers import MARKER_MM, phantom, restored
from PIL import Image
from playwright.sync_api import sync_playwright

import thrombus
from thrombus import Result
from thrombus.report.tables import write_results_table
from thrombus.report.views import PIXELS, Cut, Layer, pictures
from thrombus.scan.nifti import write_nifti


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    page, complaints = browser.new_page(viewport={"width": 360, "height": 700}), []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)
    page.on(
        "request",
        lambda request: request.url.startswith(("file:", "data:")) or complaints.append(request.url),
    )
    yield page
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert not complaints


@pytest.mark.parametrize("result", ["stroke_result", "aneurysm_result"])
def test_the_slider_and_the_outline_switch(result, request, page, tmp_path):
    path = request.getfixturevalue(result).save(tmp_path) / "report.html"
    page.goto(path.as_uri())
    shown = page.locator(".slice:visible")
    before = shown.inner_html(), page.inner_text("#level")
    page.press("#slider", "ArrowRight")
    assert shown.count() == 1
    assert all(map(str.__ne__, before, (shown.inner_html(), page.inner_text("#level"))))
    assert page.locator(".outline:visible").count()
    page.uncheck("#outlined")
    assert not page.locator(".outline:visible").count()
    assert path.stat().st_size < 3e6


def test_a_clot_on_the_left_is_named_left_and_drawn_on_the_side_marked_l(stroke_case, page, tmp_path):
    mirror = np.diag([1 if stroke_case.truth.facts["side"] == "left" else -1, 1, 1, 1])
    for name, volume in stroke_case.truth.volumes.items():
        write_nifti(tmp_path / f"{name}.nii", volume.moved(mirror))
    result = thrombus.measure_stroke(*(tmp_path / f"{name}.nii" for name in ("label", "ncct", "cta")))
    page.goto((result.save(tmp_path / "out") / "report.html").as_uri())
    assert "left" in page.inner_text("h1")
    projection = page.get_by_role("img", name="CTA projection, axial")
    clot, right, left = (
        part.bounding_box()["x"] for part in (projection.locator("path"), *projection.locator("text").all())
    )
    assert projection.locator("text").all_text_contents() == ["R", "L"]
    assert abs(clot - left) < abs(clot - right)


@pytest.mark.parametrize(("view", "axes"), [("axial", [0, 1]), ("coronal", [0, 2]), ("sagittal", [1, 2])])
def test_pixels_hang_as_radiologists_expect(view, axes):
    centre_mm = np.where(np.isin(range(3), axes), 0, MARKER_MM)
    layer = Layer("CT", restored(phantom(), (2, 0, 1), (-1, 1, -1)), (0, 1000))
    [picture] = pictures([layer], Cut(view=view, centre_mm=centre_mm, width_mm=40), {})
    grey = np.array(Image.open(io.BytesIO(base64.b64decode(picture.jpeg))))
    column_and_row = np.argwhere(grey > 128).mean(axis=0)[::-1]
    assert (0.5 - column_and_row / PIXELS) * 40 == pytest.approx(MARKER_MM[axes], abs=0.5)


def test_the_index_puts_the_doubtful_first(stroke_result, page, tmp_path):
    stroke_result.save(tmp_path)
    Result(status="inconclusive", case="z #1", reason="No contrast.").save(tmp_path)
    write_results_table(tmp_path)
    page.goto((tmp_path / "index.html").as_uri())
    assert page.locator("article a").all_inner_texts() == ["z #1", "ncct"]
    page.wait_for_function("() => document.querySelector('img').naturalWidth > 0")
    page.get_by_text("z #1").click()
    assert "does not rule a thrombus out" in page.inner_text("header")
