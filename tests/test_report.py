import os
import re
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


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium and not os.environ.get("CI"):
        pytest.skip("chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


def opened(browser, reported, width, height=800):
    page = browser.new_page(viewport={"width": width, "height": height})
    page.goto((reported.results / "report.html").as_uri())
    return page


@pytest.mark.parametrize("width", [1280, 390])
def test_in_a_browser(browser, reported, width):
    address, complaints, requests = (reported.results / "report.html").as_uri(), [], []
    page = browser.new_page(viewport={"width": width, "height": 800})
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address)
    assert (complaints, requests) == ([], [address])
    assert page.locator("script, b").count() == 0 and page.locator("h1").inner_text() == HOSTILE
    assert "<script>" in page.locator("svg text").all_text_contents()
    assert "<script>" in page.locator("td").all_text_contents()
    titles = " ".join(page.locator(".chart figcaption").all_text_contents())
    kinds = (
        "Calibration, Lift, Double lift, Lorenz, by x, "
        "Relativities, Residuals, Q-Q, Tuning, Importance, Partial"
    )
    assert [kind for kind in kinds.split(", ") if kind not in titles] == []
    assert len({page.locator(part).count() for part in (".chart svg", ".chart .note", ".chart")}) == 1
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_first_screen_has_the_conclusion_the_scores_and_test(browser, reported):
    page = opened(browser, reported, 1280)
    assert page.locator("h2").all_text_contents() == [
        "Conclusion", "Scores", "Test", "By level", "Calibration", "Models",
        "Protocol", "Records", "Diagnostics", "Training data", "Words", "Versions",
    ]  # fmt: skip
    for part in (".verdict", ".numbers table", ".numbers p:has-text('Test was scored once')"):
        box = page.locator(part).bounding_box()
        assert box["y"] + box["height"] < 800, part
    assert page.locator(".numbers .scroll").evaluate("own => own.scrollWidth <= own.clientWidth")


def test_on_a_phone_the_menu_and_the_names_of_rows_stay(browser, reported):
    page = opened(browser, reported, 390, 844)
    assert page.evaluate("document.documentElement.scrollHeight") < 14 * 844
    frame = page.locator("figure:has-text('region, level by level') .scroll")
    frame.scroll_into_view_if_needed()
    assert page.locator("nav").bounding_box()["y"] == 0 < page.evaluate("scrollY")
    first, second = (frame.locator("td").nth(i) for i in range(2))
    before = first.bounding_box()["x"], second.bounding_box()["x"]
    frame.evaluate("own => own.scrollLeft = 150")
    assert first.bounding_box()["x"] == before[0] and second.bounding_box()["x"] < before[1] - 100


def test_on_a_phone_the_scores_need_no_scrolling(browser, reported):
    cells = opened(browser, reported, 390).locator(".numbers td")
    ends = cells.evaluate_all("all => all.map(own => own.getBoundingClientRect().left + own.scrollWidth)")
    assert len(ends) == 5 * 5 and max(ends) <= 390


def test_a_link_in_the_menu_opens_a_folded_section(browser, reported):
    page = opened(browser, reported, 390)
    ledger = page.get_by_text("look 1 at test")
    assert not ledger.is_visible()
    page.locator("nav").get_by_text("Protocol").click()
    assert ledger.is_visible()


def test_in_print_all_is_open_and_fits_and_can_be_read(browser, reported):
    page = opened(browser, reported, round((210 - 24) / 25.4 * 96))  # A4 within its margins
    page.emulate_media(media="print")
    assert page.evaluate("[...document.querySelectorAll('figure')].every(own => own.checkVisibility())")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert (
        page.locator(".scroll").evaluate_all("all => all.filter(own => own.scrollWidth > own.clientWidth)")
        == []
    )
    points = "own => parseFloat(getComputedStyle(own).fontSize) * own.ownerSVGElement.getScreenCTM().a * 0.75"
    assert min(page.locator("svg text").evaluate_all(f"all => all.map({points})")) >= 7.5
    samples = page.locator("figure:has(figcaption:text-is('Lift')) .legend i")
    in_grey = {re.sub("%23[0-9a-f]{6}", "", own.get_attribute("style")) for own in samples.all()}
    assert len(in_grey) == samples.count() == 4
