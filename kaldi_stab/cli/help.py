"""Plain --help, with the commands in groups and the rarely needed options apart.

Plain help starts in a third of the time that rich's takes, and reads well in a log.
"""

import inspect
from collections import defaultdict
from typing import Any

from typer.core import TyperCommand, TyperGroup

COMMAND_GROUPS = {
    "Getting started": ("demo", "import-audio", "align"),
    "Questions about a corpus": ("plan", "audit", "select", "split"),
    "Closer looks": ("stability", "variation", "similarity"),
    "Files and recipes": ("subset", "cut", "convert", "import-htk", "export-htk", "install-scripts"),
}


class Program(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for title, names in COMMAND_GROUPS.items():
            rows = [(name, _first_paragraph(self.commands[name].help)) for name in names if name in self.commands]
            with formatter.section(title):
                formatter.write_dl(rows)


class Command(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = defaultdict(list, Arguments=[], Options=[])
        for parameter in self.get_params(ctx):
            usual = "Arguments" if parameter.param_type_name == "argument" else "Options"
            if row := parameter.get_help_record(ctx):
                sections[getattr(parameter, "rich_help_panel", None) or usual].append(row)
        for title, rows in sections.items():
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)


def _first_paragraph(text: str | None) -> str:
    return " ".join(inspect.cleandoc(text or "").partition("\n\n")[0].split())
