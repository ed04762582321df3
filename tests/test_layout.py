import ast
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "kaldi_stab"
# From the top down. A module may import from its own folder, and from any that comes later.
LAYERS = [
    *("cli", "api", "report"),
    *("planning", "stability", "selection", "splitting", "variation", "audit"),
    *("speakers", "acoustic", "importers", "corpus", "features", "gaussians", "jobs"),
    *("output", "formats", "ragged", "notes", "compiled", "errors"),
]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import, which this test cannot follow"
            yield from (f"{node.module}.{name.name}".split(".") for name in node.names)
        elif isinstance(node, ast.Import):
            yield from (name.name.split(".") for name in node.names)


def layer_of(path):
    return path.relative_to(PACKAGE).parts[0].removesuffix(".py")


def modules():
    return [path for path in PACKAGE.rglob("*.py") if not layer_of(path).startswith("__")]


def test_every_module_is_in_a_layer():
    assert {layer_of(path) for path in modules()} <= set(LAYERS)


def test_imports_point_down_the_layers():
    upward = [
        (str(path.relative_to(PACKAGE)), ".".join(name))
        for path in modules()
        for name in imports(path)
        if name[0] == "kaldi_stab" and name[1] in LAYERS[: LAYERS.index(layer_of(path))]
    ]
    assert not upward


def test_one_module_imports_kaldiio():
    assert {path.name for path in modules() for name in imports(path) if name[0] == "kaldiio"} == {"ark.py"}
