"""Opens pages in headless Chromium, and holds each to what every page promises."""

import contextlib
import shutil

import pytest

WIDE, NARROW = 1400, 375
BROKEN_LINKS = "all => all.map(a => a.getAttribute('href').split('#')[1]).filter(id => !document.getElementById(id))"


@contextlib.contextmanager
def chromium():
    api = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@contextlib.contextmanager
def opened(browser, url):
    page, messages, requests = browser.new_page(viewport={"width": WIDE, "height": 900}), [], []
    page.on("console", lambda message: messages.append(message.text))
    page.on("pageerror", lambda error: messages.append(str(error)))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(url)
    assert page.locator("script, img, iframe").count() == 0
    assert page.locator("a[href*='#']").evaluate_all(BROKEN_LINKS) == []
    assert page.evaluate("getComputedStyle(document.querySelector('main')).display") == "grid"  # the style applies
    for width in NARROW, WIDE:
        page.set_viewport_size({"width": width, "height": 900})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    yield page
    page.close()
    assert messages == [], messages
    assert {each.partition("?")[0] for each in requests} == {url}
