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
WIDE_TABLES = """() => [...document.querySelectorAll("article table")]
    .filter(table => table.getBoundingClientRect().left + table.scrollWidth
        > table.closest("article").getBoundingClientRect().right)
    .map(table => table.innerText)"""
BROKEN_WORDS = """() => {
    const walker = document.createTreeWalker(document.querySelector("article"), NodeFilter.SHOW_TEXT);
    const range = new Range(), broken = [];
    for (let text; (text = walker.nextNode()); ) {
        if (!text.parentElement.closest("td")) continue;
        for (const word of text.data.matchAll(/[a-z]+/gi)) {
            range.setStart(text, word.index);
            range.setEnd(text, word.index + word[0].length);
            if (range.getClientRects().length > 1) broken.push(word[0]);
        }
    }
    return broken;
}"""
CARD_TITLES = """cells => cells.map(cell =>
    getComputedStyle(cell, "::before").content.replace(/^none$|"/g, "") + cell.innerText)"""


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("Chromium is not on PATH or named in CHROMIUM")
    with sync_playwright() as playwright:
        expect.set_options(timeout=30_000)  # The machine may be busy with other tests.
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture(scope="module")
def address(site):
    """Where the site is served as GitHub Pages serves it: under a sub-path, with its 404 page."""

    class Pages(SimpleHTTPRequestHandler):
        def log_message(self, *_): ...

        def translate_path(self, path):
            is_ours = path.startswith("/docwire/")
            return super().translate_path(path.removeprefix("/docwire") if is_ours else "/absent")

        def send_error(self, code, *_):
            self.send_response(code)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write((site / "404.html").read_bytes())

    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Pages, directory=site)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/docwire/"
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


def test_each_card_on_a_phone_has_a_title_in_words(visit):
    titles = visit("speed/", PHONE).locator("[data-stacked] td:first-child:visible")

    assert titles.count() == titles.page.locator("[data-stacked] tbody tr").count() > 10
    assert [x for x in titles.evaluate_all(CARD_TITLES) if not re.search("[A-Za-z]", x)] == []


@pytest.mark.parametrize(
    "path", ["reference/status/", "agents/roles/search/", "agents/roles/knowledge/"]
)
def test_a_table_that_cites_a_test_fits_a_laptop_with_its_words_whole(visit, path):
    page = visit(path, 1280)

    assert page.locator("td[data-verdict] > code").count()
    assert (page.evaluate(WIDE_TABLES), page.evaluate(BROKEN_WORDS)) == ([], [])


@pytest.mark.parametrize(
    ("path", "option"),
    [
        ("reference/status/", "max_backoff_ms"),
        (GUIDE, "max_backoff_ms"),
        ("reference/status/", "navigator_model"),  # Its statement is in an earlier block.
    ],
)
def test_a_proof_leads_to_its_statement_which_is_marked(visit, path, option):
    page = visit(path)
    row = page.locator("tr", has=page.locator("td:first-child", has_text=option)).first
    shown = row if path != GUIDE else page.locator("li", has_text=f"Without {option}")
    statement = re.search(r"Without \w+, (.*) fails with", shown.inner_text())[1]
    row.get_by_role("link", name="Proven").click()

    line = page.locator(".contract code > :target")
    expect(line).to_be_in_viewport()
    assert statement.startswith(line.inner_text().strip())
    expect(line).not_to_have_css("background-color", "rgba(0, 0, 0, 0)")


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


def test_the_filter_takes_a_name_as_code_writes_it(visit):
    page = visit("reference/status/")
    name, symbols = page.locator(".catalog-filter input"), page.locator("article h3:visible code")

    name.fill("Agent")
    found = symbols.all_inner_texts()
    assert "Agent.chat" in found
    assert [each for each in found if "Agent" not in each.split(".")] == []
    name.fill("annotated_agents.roles.LLMSpec")  # The catalog has it under `models`.
    expect(symbols).to_have_text(["LLMSpec"])
    name.fill("@Retry(jitter=True)")
    expect(symbols).to_have_text(["Retry"])
    expect(page.locator("article td:first-child:visible")).to_have_text(["jitter"])
    for query, option in [
        ("`Retry.jitter`", "jitter"),
        ("Retry jitter", "jitter"),
        ("jitter = True", "jitter"),
        ("Knowledge.type=URL", "type=URL"),
        ("docwire check --changed", "--changed"),
    ]:
        name.fill(query)
        expect(page.locator("article td:first-child:visible")).to_have_text([option])
    name.fill("Retry.timeout_ms")
    expect(symbols).to_have_count(0)


def test_going_back_shows_the_catalog_as_it_was_filtered(visit):
    page = visit("reference/status/")
    name, names = page.locator(".catalog-filter input"), page.locator("td:first-child:visible")

    name.fill("Retry.jitter")
    page.locator("td:visible").get_by_role("link", name="Proven").click()
    page.wait_for_url("**/resilience/**")
    page.go_back()
    expect(name).to_have_value("Retry.jitter")
    expect(names).to_have_text(["jitter"])

    name.fill("RateLimited")  # Its row links to a section that the filter hides.
    page.locator("td:visible a", has_text="Resilience.rate_limit").click()
    expect(page.locator("h3:target")).to_be_in_viewport()
    page.go_back()
    expect(names).to_have_text(["annotated_agents.roles.RateLimited"])


def test_the_catalog_gives_a_reason_for_all_that_it_leaves_out(visit):
    page = visit("reference/status/")
    page.locator("article").get_by_role("link", name="What is left out").click()

    expect(page.locator("h2:target")).to_be_in_viewport()
    expect(page.locator("article")).not_to_contain_text("No reason is given")
    assert [x for x in page.locator("article h2").all_inner_texts() if "annotated_" in x] == []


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


def test_a_method_in_prose_leads_to_its_own_class(visit):
    sentence = visit("agents/workflows/agents/").locator("p", has_text="gets an object whose")

    link = sentence.get_by_role("link", name="call", exact=True)
    expect(link).to_have_attribute("href", re.compile(r"\.Tools\.call$"))


def test_the_api_reference_shows_the_keywords_of_a_workflow(visit):
    page = visit("api/workflows/")

    for name in ("sequence", "loop", "supervisor"):
        entry = page.locator(".doc-function", has=page.locator(f"h2[id$='.{name}']"))
        expect(entry.locator(".doc-signature")).to_contain_text("output_key: str")
        expect(entry.locator("li", has_text="output_key").first).to_contain_text("The key of")


def test_the_published_site_links_to_its_repository(visit):
    link = visit("").locator("header a.md-source")

    expect(link).to_be_visible()
    expect(link).to_have_attribute("href", "https://git.example/team/docwire")


def test_the_404_page_under_a_sub_path_is_styled_and_leads_back(visit, address):
    page = visit("no/such/page/")

    expect(page.locator("h1")).to_contain_text("404")
    expect(page.locator("header")).to_have_css("position", "sticky")
    page.locator(".md-tabs").get_by_role("link", name="Speed").click()
    expect(page).to_have_url(f"{address}speed/")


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
    finding = "a.py:1: only-stored: `tint` of `a.Dial` is stored in `Dial.tint` at line 3"
    for query, target, words in [
        ("@FSMState", "-fsmstate", "Use instead: StateMachine, Transition"),
        ("fallback_model", "#row-llmspec-fallback_model", "Another model of the same provider"),
        ("stubbornness", "#row-negotiation-stubbornness", "concedes"),
        ("LLMSpec.fallback_model", "#annotated_agents.models.LLMSpec", "LLMSpec"),
        ("@Retry(max_backoff_ms=", "#row-retry-max_backoff_ms", "max_backoff_ms"),
        ("--changed", "#only-what-changed", "changed"),
        ("--add-output", "#adding-output", "output"),
        ("not-forwarded:", "#row-not-forwarded", "not-forwarded"),
        (finding, "#row-only-stored", "only-stored"),
        ("@RateLimited", "-ratelimited", "Use instead: Resilience.rate_limit"),
    ]:
        page.keyboard.press("ControlOrMeta+A")
        page.keyboard.insert_text(query)
        page.keyboard.press("End")  # Material searches when a key is released.

        result = page.locator(f"a[href*='h='][href$='{target}']", has_text=words).first
        expect(result).to_be_attached()
    expect(result).not_to_contain_text("never had an effect")
    result.click()

    expect(page.locator("tr:target")).to_be_in_viewport()
    expect(page.locator("tr:target")).to_contain_text("RateLimited")


def test_the_first_search_result_is_the_row_that_explains_the_query(visit):
    page = visit("", can_search=True)
    if not (field := page.locator("input[name=query]")).count():
        pytest.skip("Zensical ranks results in its own way, which the site cannot set")
    field.click()
    first = page.locator(".md-search-result__item:first-child > a:nth-of-type(2)")
    for query, target in [
        ("--since", "#row-since-ref"),
        ("fallback_model", "#row-llmspec-fallback_model"),
        ("a.py:1: falsy-lost (possible): `seed` of `a.draw` is never read", "#row-falsy-lost"),
        ("  doubt (hook): the method is there to be overridden", "#row-hook"),
        ("# docwire: ignore", "#silence-a-finding-with-docwire-ignore"),
    ]:
        field.fill(query)
        field.press("End")

        expect(first).to_have_attribute("href", re.compile(f"{target}$"))
