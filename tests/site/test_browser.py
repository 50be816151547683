"""What a reader can do on the site, in a real browser."""

import functools
import os
import re
import shutil
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

pytestmark = pytest.mark.slow

CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
PHONE = 390
GUIDE = "agents/roles/resilience/"
PAGES = ["", "reference/status/", GUIDE, "api/models/", "contributing/"]
CLIPPED_CELLS = """() => [...document.querySelectorAll("article td:first-child, td[data-verdict]")]
    .filter(cell => cell.getBoundingClientRect().right > innerWidth)
    .map(cell => cell.innerText)"""


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("Chromium is not on PATH or named in CHROMIUM")
    with sync_playwright() as playwright:
        expect.set_options(timeout=30_000)  # The machine may be busy with other tests.
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture(scope="module")
def address(site):
    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *_): ...

    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Quiet, directory=site)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def serve_empty_index(route):
    config = {"lang": ["en"], "separator": " ", "pipeline": [], "fields": {}}
    route.fulfill(json={"config": config, "docs": [], "items": []})


@pytest.fixture
def visit(address, browser):
    outside = []
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        context.route(
            re.compile(f"^(?!{re.escape(address)})"),
            lambda route: outside.append(route.request.url) or route.abort(),
        )
        page = context.new_page()

        def open_page(path, width=1400, scheme="light", can_search=False):
            if not can_search:  # Indexing the site would take most of each visit's time.
                page.route(re.compile(r"/search(_index)?\.json"), serve_empty_index)
            page.set_viewport_size({"width": width, "height": 900})
            page.emulate_media(color_scheme=scheme)
            page.goto(address + path)
            return page

        yield open_page
    assert not outside


@pytest.mark.parametrize("width", [1400, PHONE])
def test_no_page_scrolls_sideways(visit, width):
    for path in PAGES:
        assert visit(path, width).evaluate("document.documentElement.scrollWidth") <= width, path


@pytest.mark.parametrize("path", ["reference/status/", GUIDE, "agents/roles/models/"])
def test_a_phone_shows_each_name_with_its_verdict(visit, path):
    page = visit(path, PHONE)

    assert page.locator("td[data-verdict]").count() > 5
    assert page.evaluate(CLIPPED_CELLS) == []


@pytest.mark.parametrize("path", ["reference/status/", GUIDE])
def test_a_proof_shows_its_statement_and_leads_to_the_example_that_has_it(visit, path):
    page = visit(path)
    row = page.get_by_role("row").filter(has_text="max_backoff_ms").first
    shown = row if path != GUIDE else page.locator("li", has_text="Without max_backoff_ms")
    statement = re.search(r"Without \w+, (.*) fails with AssertionError", shown.inner_text())[1]
    row.get_by_role("link", name="Proven").click()

    expect(page.locator(".contract:target")).to_be_in_viewport()
    expect(page.locator(".contract:target")).to_contain_text(statement.removesuffix(" …"))
    expect(page.locator(":target + .contract-mark")).to_contain_text("passes its assertions")


def test_the_catalog_is_filtered_by_name_and_by_verdict(visit):
    page = visit("reference/status/")
    names = page.locator("article td:first-child:visible")
    name, verdict = (page.locator(f".catalog-filter {each}") for each in ("input", "select"))

    name.fill("@Retry.max_")
    expect(names).to_have_text(["max_attempts", "max_backoff_ms"])
    verdict.select_option("Removed")
    expect(page.locator(".catalog-filter output")).to_have_text("0 matches")
    name.fill("ratelimited")
    expect(names).to_have_text(["annotated_agents.roles.RateLimited"])


def test_the_catalog_is_whole_without_javascript(address, browser):
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(f"{address}reference/status/")

        expect(page.get_by_role("heading", name="In scope")).to_be_visible()
        expect(page.locator("td:first-child", has_text="max_backoff_ms")).to_be_visible()
        expect(page.locator(".catalog-filter")).to_be_empty()


def test_a_block_that_must_raise_looks_different_from_one_that_passes(visit):
    page = visit("docwire/contracts/")
    page.get_by_text("Result", exact=True).click()
    raising, passing = (
        page.locator(".contract-mark", has_text=text).first.locator("b")
        for text in ("raises ValueError", "prints what")
    )

    expect(raising).to_be_visible()
    colour = "each => getComputedStyle(each).color"
    assert raising.evaluate(colour) != passing.evaluate(colour)


def test_a_block_of_a_group_leads_to_the_one_that_it_continues(visit):
    page = visit("agents/workflows/patterns/")
    page.get_by_role("link", name="an earlier example").first.click()

    expect(page.locator(".contract:target")).to_be_in_viewport()


def test_copying_a_session_gives_its_commands_alone(visit):
    page = visit("docwire/audit/")
    page.locator(".highlight", has_text="$ pip install").first.get_by_title("Copy").click()

    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied == "pip install networkx==3.6.1\ndocwire audit networkx"


@pytest.mark.parametrize(
    ("name", "anchor"), [("jitter", "Retry.jitter"), ("@Resilience", "Resilience")]
)
def test_a_guide_and_its_tables_lead_to_the_api_reference(visit, name, anchor):
    page = visit(GUIDE)
    page.locator("article").get_by_role("link", name=name, exact=True).first.click()
    page.wait_for_url("**/api/roles/**")

    expect(page.locator(f"[id='annotated_agents.roles.{anchor}']")).to_be_in_viewport()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_contrast_meets_wcag_aa_in_the_readers_scheme(visit, scheme):
    for path in ["", "docwire/contracts/"]:
        page = visit(path, scheme=scheme)
        expected = "slate" if scheme == "dark" else "default"
        assert page.locator("body").get_attribute("data-md-color-scheme") == expected
        result = Axe().run(page, options={"runOnly": ["color-contrast"]}).response

        assert result["passes"]
        faults = [node for each in result["violations"] for node in each["nodes"]]
        assert [(each["html"], each["any"][0]["message"]) for each in faults] == []


def test_search_finds_names_as_people_type_them(visit):
    page = visit("", can_search=True)
    if (field := page.locator("input[name=query]")).count():
        field.click()
    else:
        page.locator(".md-search__button").click()
    for query, target in [
        ("@RateLimited", "#removed-names"),
        ("stubbornness", "coordination/"),
        ("LLMSpec.fallback_model", "#annotated_agents.models.LLMSpec"),
        ("@Retry(max_backoff_ms=", "#retry"),
    ]:
        page.keyboard.press("ControlOrMeta+A")
        page.keyboard.type(query, delay=10)

        result = page.locator(f"a[href*='h='][href*='{target}']").first
        expect(result).to_be_attached()
