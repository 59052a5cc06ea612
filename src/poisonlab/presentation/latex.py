"""Tables as booktabs LaTeX that pdflatex compiles and that fits the text width."""

import re
import unicodedata
from collections.abc import Collection
from functools import cache
from itertools import groupby

import numpy as np
import pandas as pd
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.ft2font import LoadFlags

from poisonlab.array_types import FloatArray

# In points: the text width of the `article` class, the narrowest in common use, and \tabcolsep.
TEXT_WIDTH, COLUMN_PADDING = 345, 3
# In points per em of cmr10. Computer Modern's smaller sizes are relatively wider.
FONT_SIZES = {"small": 9.3, "footnotesize": 8.5, "scriptsize": 8.0, "tiny": 6.9}
# A table with more lines breaks across pages. This is half a page, since the count is an estimate.
MAX_FLOAT_LINES = 20

_SYMBOLS = dict(
    re.findall(
        r"(\S)=(\w+)",
        """α=alpha β=beta γ=gamma δ=delta ε=varepsilon η=eta θ=theta λ=lambda μ=mu ν=nu ξ=xi π=pi
        ρ=rho σ=sigma τ=tau φ=phi χ=chi ψ=psi Γ=Gamma Δ=Delta Θ=Theta Σ=Sigma Φ=Phi Ω=Omega
        ≤=leq ≥=geq ≠=neq ≈=approx ×=times ·=cdot ±=pm →=to ↦=mapsto ∞=infty √=surd ∈=in
        ∝=propto ‖=Vert ℓ=ell †=dagger ⊤=top""",
    )
)
_SCRIPTS = {"<super>": "textsuperscript", "<sub>": "textsubscript"}
_LATEX = str.maketrans(
    {symbol: f"$\\{name}$" for symbol, name in _SYMBOLS.items()}
    | {symbol: f"\\{symbol}" for symbol in "&%$#_{}"}
    | {symbol: f"${symbol}$" for symbol in "<>|"}
    # After a row's \\, a bare [ or * would be read as its argument.
    | {"[": "{[}", "*": "{*}", "\\": r"\textbackslash{}", "\n": " "}
    | {"~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "−": "$-$", "′": "$'$"}
    | {"\N{COMBINING CIRCUMFLEX ACCENT}": r"\llap{\^{}}", "\N{COMBINING TILDE}": r"\llap{\~{}}"}
)


def escape_latex(text: str) -> str:
    """Return LaTeX that prints the plain Unicode `text` and executes nothing."""
    pieces = []
    for tag, run in groupby(text, lambda c: unicodedata.decomposition(c).partition(" ")[0]):
        piece = "".join(run)
        if command := _SCRIPTS.get(tag):
            normalized = unicodedata.normalize("NFKC", piece)
            pieces.append(f"\\{command}{{{normalized.translate(_LATEX)}}}")
        else:
            pieces.append(piece.translate(_LATEX))
    return "".join(pieces)


@cache
def _measure_character(character: str) -> float:
    """Return the character's width in em, or an upper bound if it is not alphanumeric ASCII."""
    if not (character.isascii() and (character.isalnum() or character in " .,:;()[]-")):
        return 0.85
    font = get_font(findfont(FontProperties(family="cmr10")))
    return font.load_char(ord(character), LoadFlags.NO_SCALE).horiAdvance / font.units_per_EM


def _measure_text(text: str) -> float:
    # The slack covers the rounding of column widths, which would wrap a cell that just fits.
    return sum(map(_measure_character, text)) + 0.3


def _compute_layout(cells: pd.DataFrame) -> tuple[str, FloatArray, FloatArray]:
    """Return the font size, and each column's allotted and unwrapped widths in em."""
    columns = [[str(name), *column] for name, column in cells.items()]
    unwrapped = np.array([max(map(_measure_text, column)) for column in columns])
    words = [re.split(r"(?<=[ /_-])", " ".join(column)) for column in columns]
    minimum = np.array([max(_measure_text(word.strip()) for word in column) for column in words])
    # Headers wrap first, since each costs one line where the body costs one per row.
    body = np.array([max(map(_measure_text, column[1:]), default=0) for column in columns])
    preferred = np.maximum(body, minimum)
    available = TEXT_WIDTH - 2 * COLUMN_PADDING * len(columns)
    sizes = list(FONT_SIZES)
    fitting = [size for size in sizes[:-1] if preferred.sum() * FONT_SIZES[size] <= available]
    wrapping = [size for size in sizes[2:] if minimum.sum() * FONT_SIZES[size] <= available]
    size = (*fitting, *wrapping, sizes[-1])[0]
    total = available / FONT_SIZES[size]
    if unwrapped.sum() <= total:
        return size, unwrapped, unwrapped
    base, goal = (preferred, unwrapped) if fitting else (minimum, preferred)
    weights = np.sqrt(goal - base) + 1e-9
    return size, base + (total - base.sum()) * weights / weights.sum(), unwrapped


def render_latex(
    cells: pd.DataFrame, caption: str, label: str, right_aligned: Collection[str] = ()
) -> str:
    """Return a table of text cells as a LaTeX float, or as a longtable if it is tall.

    Args:
        cells: The text of each cell.
        caption: Plain text.
        label: The key for `\\ref`.
        right_aligned: The columns that hold numbers.
    """
    size, widths, unwrapped = _compute_layout(cells)
    column_formats = ["r" if name in right_aligned else "l" for name in cells]
    if (widths != unwrapped).any():
        alignments = {"l": "raggedright", "r": "raggedleft"}
        # Fractions of the line, so that the table fits any text width. Wrapping needs p columns.
        text_width = rf"(\linewidth-{2 * COLUMN_PADDING * len(widths)}pt)"
        column_formats = [
            rf">{{\{alignments[letter]}\arraybackslash\hspace{{0pt}}}}"
            rf"p{{\dimexpr{text_width}*{int(1000 * width / widths.sum())}/1000\relax}}"
            for letter, width in zip(column_formats, widths, strict=True)
        ]
    line_counts = np.ceil(cells.map(_measure_text).to_numpy(float) / widths - 1e-9)
    is_tall = line_counts.max(axis=1, initial=1).sum() > MAX_FLOAT_LINES

    def escape_cell(text: str) -> str:
        return re.sub(r"(/|\\_)", r"\1\\allowbreak{}", escape_latex(text))

    styler = cells.style.hide().format(escape_cell).format_index(escape_cell, axis="columns")
    with pd.option_context("styler.render.max_elements", max(1, cells.size)):
        body = styler.to_latex(
            column_format="".join(column_formats),
            environment="longtable" if is_tall else "table*",
            position_float=None if is_tall else "centering",
            hrules=True,
            caption=escape_latex(caption),
            label=label,
        )
    # A float resets the font size, so the settings go inside it.
    settings = rf"\{size}\setlength{{\tabcolsep}}{{{COLUMN_PADDING}pt}}"
    settings += r"\setlength{\extrarowheight}{2pt}" + "\n"
    if is_tall:
        body = re.sub(r"\\caption\[\].*\n", "", body)
        return f"% \\usepackage{{array,booktabs,longtable}}\n{{{settings}{body}}}\n"
    body = body.replace(r"\begin{tabular}", settings + r"\begin{tabular}", 1)
    return f"% \\usepackage{{array,booktabs}}\n{body}"
