"""Follow the tutorial as a reader would: save each titled block, and run each command."""

from pathlib import Path

from docwire.pages.reader import read_page
from docwire.pages.tags import parse_info
from docwire.project.layout import Project


def test_each_step_prints_what_the_page_shows(sample):
    tutorial = read_page(Project.around(Path(__file__).parent), "docs/docwire/tutorial.md")
    codes = []
    for fence, language, _ in tutorial.listings:
        lines = [line.text for line in fence.body]
        if title := dict(parse_info(fence.info).attributes).get("title"):
            sample.write(title, "\n".join([*lines, ""]).encode())
        for line in lines if language == "console" else ():
            if line.startswith("$ "):
                done = sample.run(*line.split()[1:])
                codes.append(done.code)
            else:
                assert line in done.stdout.splitlines(), done.output

    assert codes == [0, 0, 0, 0, 1]
