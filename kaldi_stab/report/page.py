"""report.html: the answer, then the evidence, then how to repeat it, in one file that opens offline."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from kaldi_stab.report.figures import COLOURS, Figure
from kaldi_stab.report.record import write_results
from kaldi_stab.report.tables import Table
from kaldi_stab.report.words import counted

FIGURE_FORMATS = ("svg", "pdf", "png")
_links: ContextVar[Mapping[str, str] | None] = ContextVar("links", default=None)


@dataclass(frozen=True)
class Section:
    """Shown in the order of these fields."""

    title: str
    text: Sequence[str] = ()  # paragraphs of plain text
    html: Markup | None = None  # from `fragment`
    figures: Sequence[Figure] = ()
    tables: Sequence[Table] = ()


@cache
def _templates() -> Environment:
    loader = PackageLoader("kaldi_stab.report")
    templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    templates.globals["counted"] = counted
    templates.globals["colours"] = COLOURS
    templates.globals["source"] = lambda name: Markup(loader.get_source(templates, name)[0])
    return templates


def fragment(template: str, **values: Any) -> Markup:
    """A file of templates/, with every value escaped. It takes data by `| tojson`, and scripts by `source(name)`."""
    return Markup(_templates().get_template(template).render(values))


@contextmanager
def linked_pages(addresses: Mapping[str, str]) -> Iterator[None]:
    """A page that is written in this block opens with these links, by their names."""
    token = _links.set(addresses)
    try:
        yield
    finally:
        _links.reset(token)


def write_report(
    folder: Path,
    title: str,
    answer: Sequence[str],
    sections: Sequence[Section],
    record: Mapping[str, Any],
    figure_format: str = "svg",
) -> None:
    tables = [table for section in sections for table in section.tables]
    for table in tables:
        table.write(folder)
    write_results(folder, record, answer, {table.name: table.values for table in tables})
    images = {
        figure.name: base64.b64encode(figure.write(folder / "figures", figure_format)).decode()
        for section in sections
        for figure in section.figures
    }
    content = {"title": title, "answer": answer, "sections": sections, "record": record}
    page = fragment("page.html", **content, images=images, suffix=figure_format, links=_links.get())
    (folder / "report.html").write_text(page, encoding="utf-8")
