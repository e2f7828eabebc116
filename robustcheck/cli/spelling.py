"""Mathematical signs in ASCII, for a terminal or a pipe whose encoding lacks them."""

import codecs
import io
import sys
import unicodedata

_SIGNS = {"∞": "inf", "≤": "<=", "≥": ">=", "≠": "!=", "≈": "~", "±": "+/-", "→": "->", "Σ": "sum "}
_SIGNS |= {"−": "-", "–": "-", "×": "x", "·": "*", "‖": "||", "⟨": "<", "⟩": ">", "√": "sqrt "}


def spelt(character: str) -> str:
    if character in _SIGNS:
        return _SIGNS[character]
    name = unicodedata.name(character, "")
    if name.startswith("GREEK") and " LETTER " in name:
        letter = name.partition(" LETTER ")[2].split()[0].replace("LAMDA", "LAMBDA")
        return letter.lower() if character.islower() else letter.title()
    bare = unicodedata.normalize("NFKD", character).replace("−", "-").encode("ascii", "ignore").decode()
    return "^" * name.startswith("SUPERSCRIPT") + bare if bare else "?"


def _replace(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeEncodeError):
        raise error
    return "".join(map(spelt, error.object[error.start : error.end])), error.end


def spell_out_missing_signs() -> None:
    codecs.register_error("robustcheck.spelt", _replace)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="robustcheck.spelt")
