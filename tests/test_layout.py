import ast
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "kaldi_stab"
LAYERS = ["cli", "api", "report", "stability", "selection", "corpus", "gaussians", "jobs", "formats"]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{name.name}".split(".") for name in node.names)
        elif isinstance(node, ast.Import):
            yield from (name.name.split(".") for name in node.names)


def test_imports_point_down_the_layers():
    upward = [
        (path.name, name)
        for depth, layer in enumerate(LAYERS)
        for path in (PACKAGE / layer).glob("*.py")
        for name in imports(path)
        if name[0] == "kaldi_stab" and name[1] in LAYERS[:depth]
    ]
    assert not upward


def test_one_module_imports_kaldiio():
    assert {path.name for path in PACKAGE.rglob("*.py") for name in imports(path) if name[0] == "kaldiio"} == {"ark.py"}
