"""The built site's files."""

import importlib
import pkgutil
from html.parser import HTMLParser
from urllib.parse import unquote, urljoin, urlsplit

import annotated_agents
import docwire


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
    for top in (annotated_agents, docwire):
        inner = pkgutil.iter_modules(top.__path__, f"{top.__name__}.")
        for package in (top, *(importlib.import_module(each.name) for each in inner if each.ispkg)):
            names |= {f"{package.__name__}.{name}" for name in getattr(package, "__all__", ())}

    assert len(names) > 100
    assert names - ids == set()
