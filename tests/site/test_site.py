"""The built site's files."""

import html
import importlib
import pkgutil
import re
from html.parser import HTMLParser
from urllib.parse import unquote, urljoin, urlsplit

import annotated_agents
import docwire.audit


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


def test_every_public_name_of_both_packages_is_in_the_api_reference(site):
    ids = {each for file in site.glob("api/**/index.html") for each in Links(file).ids}
    names = set()
    for top in (annotated_agents, docwire.audit):
        inner = pkgutil.iter_modules(top.__path__, f"{top.__name__}.")
        for package in (top, *(importlib.import_module(each.name) for each in inner if each.ispkg)):
            names |= {f"{package.__name__}.{name}" for name in getattr(package, "__all__", ())}

    assert len(names) > 100
    assert names - ids == set()


def api_pages(site):
    return "".join(file.read_text() for file in site.glob("api/**/index.html"))


def test_every_type_in_a_signature_has_an_entry(site):
    pages = api_pages(site)
    # This is how a cross-reference that leads nowhere is written.
    unlinked = re.findall(r'<span title="annotated_agents[\w.]*\.([A-Z]\w*)">', pages)

    assert unlinked == []
    assert re.search(r'<h2 id="annotated_agents[\w.]*\.Clock"', pages)


def test_the_api_reference_has_options_and_neither_hooks_nor_source_expressions(site):
    pages = api_pages(site)
    found = re.findall(r'(?s)<div class="doc-signature.*?</pre>', pages)
    signatures = [html.unescape(re.sub("<[^>]*>", "", each)) for each in found]
    members = re.findall(r'<h3 id="annotated_agents\.roles\.([\w.]+)"', pages)

    assert len(signatures) > 300
    assert [x for x in signatures if re.search(r"(field|auto|dict)\(|self\.|= _|Unpack", x)] == []
    assert len(members) == len(set(members))
    assert re.findall(r'<h2 id="[\w.]*\.(Mask|Progress)"', pages) == []  # No user meets these.
    assert [x for x in members if x.startswith("RateLimit.")] == [
        "RateLimit.max_calls",
        "RateLimit.period_ms",
    ]
