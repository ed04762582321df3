"""Figures in one style, drawn without pyplot's global state."""

import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

# Okabe and Ito's colours, which people with any common colour blindness can tell apart, the palest last.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000", "#F0E442")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
_STYLE: Any = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9,
    "image.cmap": "viridis",
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "savefig.dpi": 200,
    # Text stays text, so that the reader's fonts serve any script and a $ in a label is a $.
    "svg.fonttype": "none",
    "text.parse_math": False,
    # With no dates in the metadata either, the same figure is the same bytes.
    "svg.hashsalt": "kaldi_stab",
}
_METADATA: dict[str, dict[str, None]] = {
    "svg": {"Date": None, "Creator": None},
    "pdf": {"CreationDate": None},
    "png": {},
}


@dataclass(frozen=True)
class Figure:
    """`draw` fills an empty matplotlib figure. It sets its own margins, as automatic layout doubles the time."""

    name: str
    caption: str
    draw: Callable[["Canvas"], None]
    size: tuple[float, float] = (7.0, 4.0)  # inches

    def write(self, folder: Path, file_format: str) -> bytes:
        """Saves the figure in this format, and returns it as SVG for the page."""
        import matplotlib.style
        from cycler import cycler
        from matplotlib.figure import Figure as Canvas

        images = {}
        style = {**_STYLE, "axes.prop_cycle": cycler(color=COLOURS)}
        with matplotlib.style.context(["default", style]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
            canvas = Canvas(self.size)
            self.draw(canvas)
            for kind in sorted({"svg", file_format}):
                canvas.savefig(image := io.BytesIO(), format=kind, metadata=_METADATA[kind])
                images[kind] = image.getvalue()
        folder.mkdir(exist_ok=True)
        (folder / f"{self.name}.{file_format}").write_bytes(images[file_format])
        return images["svg"]
