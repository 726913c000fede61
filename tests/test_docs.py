"""What the manual points at exists."""

import re

import msgspec
import pytest
import typer

from netwatch.cli import app
from netwatch.config import Config
from tests.support import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def anchors(page):
    """As GitHub makes them."""
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in re.findall(r"(?m)^#+ (.*)", prose(page))}


def links(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / target).resolve() if target else page, anchor


@each_page
def test_links_and_anchors_lead_somewhere(page):
    assert [(to, at) for to, at in links(page) if not to.exists() or (at and at not in anchors(to))] == []


def test_the_readme_leads_to_every_page():
    assert {page.resolve() for page in PAGES[2:]} - {to for to, _ in links(PAGES[0])} == set()


@each_page
def test_commands_have_the_options_that_they_are_shown_with(page):
    commands = typer.main.get_command(app).commands
    for name, rest in re.findall(rf"\bnetwatch ({'|'.join(commands)}) ([^`|#\n]*)", page.read_text()):
        known = {option for each in commands[name].params for option in each.opts}
        assert set(re.findall(r"(?<!\S)--?[a-z][a-z-]*", rest)) <= known, f"netwatch {name} {rest}"


@each_page
def test_named_files_and_modules_exist(page):
    text = page.read_text()
    files = re.findall(r"`((?:[\w-]+/)+[\w-]+\.(?:py|yaml))`", text)
    modules = [
        each.replace(".", "/") for each in re.findall(r"python -m ((?:benchmarks|training|tests)[\w.]*\w)", text)
    ]
    missing = [each for each in files if not ((ROOT / each).exists() or (ROOT / "netwatch" / each).exists())]
    missing += [
        each for each in modules if not any((ROOT / f"{each}{end}").exists() for end in (".py", "/__main__.py"))
    ]
    assert missing == []


def keys_of(shape, prefix=""):
    for field in shape.fields:
        if isinstance(field.type, msgspec.inspect.StructType):
            yield from keys_of(field.type, f"{field.name}.")
        else:
            yield prefix + field.name
            if isinstance(item := getattr(field.type, "item_type", None), msgspec.inspect.StructType):
                yield from keys_of(item, f"{field.name}[].")


def test_the_table_of_keys_is_the_configuration():
    table = (ROOT / "docs" / "configuration.md").read_text().partition("## Keys")[2].partition("\n## ")[0]
    listed = [key for cell in re.findall(r"(?m)^\| ([^|]*)", table) for key in re.findall(r"`(.*?)`", cell)]
    assert {"access[]" * key.startswith(".") + key for key in listed} == set(keys_of(msgspec.inspect.type_info(Config)))
