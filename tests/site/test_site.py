import functools
import os
import shutil
import threading
from html.parser import HTMLParser
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urljoin, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
PAGES = ["", "reference/status/", "agents/roles/resilience/", "contributing/"]


class Links(HTMLParser):
    def __init__(self, file):
        super().__init__()
        self.ids, self.targets = {""}, []
        self.feed(file.read_text())

    def handle_starttag(self, tag, attrs):
        attributes = dict(attrs)
        self.ids.add(attributes.get("id"))
        if tag == "a" and "href" in attributes:
            self.targets.append(attributes["href"])


def test_no_link_or_anchor_is_broken(site):
    pages = {
        f"/{file.relative_to(site).as_posix()}".removesuffix("index.html"): Links(file)
        for file in site.rglob("index.html")
    }
    links = {
        (here, urlsplit(urljoin(here, target)))
        for here, page in pages.items()
        for target in page.targets
    }
    own = [
        (here, link)
        for here, link in links
        if not link.scheme and not (site / link.path[1:]).is_file()
    ]

    assert len(own) > 1000
    assert not [
        (here, link.geturl())
        for here, link in own
        if link.path not in pages or unquote(link.fragment) not in pages[link.path].ids
    ]


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("Chromium is not on PATH or named in CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def visit(site, browser):
    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *_): ...

    contexts = []
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Quiet, directory=site)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address, outside = f"http://127.0.0.1:{server.server_port}/", []

        def open_page(path, width=1400, scheme="light"):
            contexts.append(
                browser.new_context(viewport={"width": width, "height": 900}, color_scheme=scheme)
            )
            page = contexts[-1].new_page()
            page.route(
                lambda url: not url.startswith(address),
                lambda route: outside.append(route.request.url) or route.abort(),
            )
            page.goto(address + path)
            return page

        yield open_page
        for context in contexts:
            context.close()
        server.shutdown()
    assert not outside


@pytest.mark.parametrize("width", [1400, 375])
def test_no_page_scrolls_sideways(visit, width):
    for path in PAGES:
        assert visit(path, width).evaluate("document.documentElement.scrollWidth") <= width, path


def test_a_verdict_leads_to_a_block_that_is_marked_as_checked(visit):
    page = visit("reference/status/")
    page.get_by_role("row").filter(has_text="max_backoff_ms").get_by_role(
        "link", name="Proven"
    ).click()

    expect(page.locator("#retry")).to_be_in_viewport()
    block = page.locator("#retry ~ .contract").first
    assert "checked" in block.evaluate("block => getComputedStyle(block, '::after').content")


def test_light_and_dark_follow_the_reader(visit):
    schemes = [
        visit("", scheme=each).locator("body").get_attribute("data-md-color-scheme")
        for each in ("light", "dark")
    ]

    assert schemes == ["default", "slate"]


def test_search_finds_a_member(visit):
    page = visit("")
    page.keyboard.press("/") if page.locator("input[name=query]").count() else page.locator(
        ".md-search__button"
    ).click()
    page.keyboard.type("stubbornness", delay=30)

    expect(page.locator("a[href*='coordination/'][href*='h=stubbornness']").first).to_be_visible(
        timeout=30_000
    )
