"""One public function a command: read, analyse, write. Each is imported when first used, to start quickly."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kaldi_stab.api._align import align
    from kaldi_stab.api._audit import audit
    from kaldi_stab.api._convert import convert
    from kaldi_stab.api._cut import cut
    from kaldi_stab.api._demo import demo
    from kaldi_stab.api._export_htk import export_htk
    from kaldi_stab.api._import_audio import import_audio
    from kaldi_stab.api._import_htk import import_htk
    from kaldi_stab.api._install_scripts import install_scripts
    from kaldi_stab.api._plan import plan
    from kaldi_stab.api._select import select
    from kaldi_stab.api._similarity import similarity
    from kaldi_stab.api._split import split
    from kaldi_stab.api._stability import stability
    from kaldi_stab.api._subset import subset
    from kaldi_stab.api._variation import variation

__all__ = [  # noqa: RUF022 (this is the order of the commands in --help)
    "demo",
    "align",
    "audit",
    "stability",
    "plan",
    "similarity",
    "variation",
    "select",
    "cut",
    "split",
    "subset",
    "convert",
    "import_audio",
    "import_htk",
    "export_htk",
    "install_scripts",
]


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}._{name}"), name)
