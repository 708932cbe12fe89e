import os
import shutil

import pytest

from .helpers import Study, policies

HOSTILE = "<script>document.title='run'</script>"


@pytest.fixture(scope="module")
def reported(tmp_path_factory):
    table = policies(1500).assign(
        email=lambda d: d.holder + "@example.org",
        region=lambda d: d.region.replace({"west": "<script>", "east": "$a^{b$ 東"}),
    )
    own = Study(
        tmp_path_factory.mktemp("report"),
        table,
        question=HOSTILE,
        task={"outcome": "claims", "kind": "count", "exposure": "exposure", "units": HOSTILE},
        withheld={"email": "personal"},
        partitions={"method": "random", "group": "email", "train": 0.6, "validation": 0.2, "test": 0.2},
        evaluation={"primary": "poisson_deviance", "segments": ["region"]},
        candidates={
            "glm": {"model": "glm"},
            "<b>lasso": {"model": "lasso"},
            "tree": {"model": "tree"},
            "boosted": {"model": "boosting"},
        },
    )
    own.ok("split")
    own.ok("report")
    own.sealed = (own.results / "report.html").read_text(encoding="utf-8")
    own.ok("final")
    own.ok("report")
    return own


def test_test_appears_only_after_final(reported):
    assert "<h2>Test</h2>" not in reported.sealed and "test records" not in reported.sealed
    assert (
        "look 1 at test" in (page := (reported.results / "report.html").read_text(encoding="utf-8"))
        and "<h2>Test</h2>" in page
    )


def test_no_personal_value_is_written_anywhere(reported):
    reported.ok("export", reported.results / "export")
    reported.compare()
    written = [
        path for folder in (reported.lock, reported.results) for path in folder.rglob("*") if path.is_file()
    ]
    assert len(written) > 10 and not any(b"@example.org" in path.read_bytes() for path in written)


@pytest.mark.parametrize("width", [1280, 375])
def test_in_a_browser(reported, width):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium and not os.environ.get("CI"):
        pytest.skip("chromium is not installed")
    from playwright.sync_api import sync_playwright

    address, complaints, requests = (reported.results / "report.html").as_uri(), [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(
            viewport={"width": width, "height": 800}
        )
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        assert (complaints, requests) == ([], [address])
        assert page.locator("script, b").count() == 0 and page.locator("h1").inner_text() == HOSTILE
        assert page.locator("h2").first.inner_text() == "Conclusion"
        assert (
            "<script>" in page.locator("svg text").all_text_contents()
            and "<script>" in page.locator("td").all_text_contents()
        )
        titles = " ".join(page.locator(".chart figcaption").all_text_contents())
        for title in (
            "Calibration",
            "Lift",
            "Double lift",
            "Lorenz",
            "By x",
            "segment",
            "Relativities",
            "Residuals",
            "Q-Q",
            "Tuning",
            "Importance",
            "Partial",
        ):
            assert title in titles
        assert (
            page.locator(".chart svg").count()
            == page.locator(".chart .note").count()
            == page.locator(".chart").count()
        )
        assert page.evaluate("document.documentElement.scrollWidth") <= width
