"""Checks that text can be drawn, since Matplotlib draws a box for a missing glyph."""

from matplotlib.font_manager import FontProperties, findfont, get_font

from poisonlab.validation import InputError

DEFAULT_FONT = "DejaVu Sans"


def list_font_families(font: str | None) -> list[str]:
    """Return the families in the order in which Matplotlib searches them for a glyph."""
    return [font, DEFAULT_FONT] if font else [DEFAULT_FONT]


def validate_glyphs(text: str, font: str | None = None) -> None:
    """Raise `InputError` unless `font` is installed and it or the default has every glyph."""
    families = list_font_families(font)
    try:
        files = [
            findfont(FontProperties(family=[name]), fallback_to_default=False) for name in families
        ]
    except ValueError:
        raise InputError(f"font {font!r} is not installed") from None
    for character in text.replace("\n", ""):
        if not any(get_font(file).get_char_index(ord(character)) for file in files):
            raise InputError(
                f"{character!r} (U+{ord(character):04X}) has no glyph in {' or '.join(families)}; "
                "set the figure's `font` to an installed family that has it"
            )
