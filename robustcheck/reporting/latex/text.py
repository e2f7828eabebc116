"""Text as LaTeX that plain pdflatex prints literally, in ASCII and with the standard fonts only."""

import re
import unicodedata
from collections.abc import Iterable

from robustcheck.errors import printable

_GREEK_NAMES = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi o pi rho varsigma sigma tau "
    "upsilon varphi chi psi omega"
)
_CAPITALS = ("Gamma", "Delta", "Theta", "Lambda", "Xi", "Pi", "Sigma", "Upsilon", "Phi", "Psi", "Omega")
# Each letter's command, without its backslash. Capitals that look Latin have none.
GREEK = {chr(0x3B1 + k): name for k, name in enumerate(_GREEK_NAMES.split()) if name != "o"}
GREEK |= {unicodedata.lookup(f"GREEK CAPITAL LETTER {name.replace('mb', 'm')}"): name for name in _CAPITALS}
GREEK |= {"ϵ": "epsilon", "ϕ": "phi", "µ": "mu"}

_SYMBOLS = {"≤": "le", "≥": "ge", "≠": "ne", "≈": "approx", "±": "pm", "×": "times", "·": "cdot", "→": "to"}
_SYMBOLS |= {"∞": "infty", "√": "surd", "⟨": "langle", "⟩": "rangle", "‖": "Vert", "∈": "in", "↦": "mapsto"}
_SYMBOLS |= {"∇": "nabla", "∂": "partial", "∑": "Sigma", "\\": "backslash", "{": "lbrace", "}": "rbrace"}
_LITERALS = {char: f"$\\{name}$" for char, name in (GREEK | _SYMBOLS).items()}
_LITERALS |= {char: f"\\{char}" for char in "#%&"} | {char: f"${char}$" for char in "<>|"}
_LITERALS |= {char: f"\\texttt{{\\char{ord(char)}}}" for char in '$_^~"'} | {
    char: f"{{{char}}}" for char in "[]`-*"
}
_LITERALS |= {"−": "$-$", "–": "--", "—": "---", "‘": "{`}", "’": "'", "“": "``", "”": "''", "…": "\\dots{}"}
_LITERALS |= {"°": "$^\\circ$", "′": "$'$", "ᵀ": "$^\\top$", "ı": "\\i{}", "ẋ": "$\\dot x$"}
_LETTERS = {"ß": "ss", "æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE", "ø": "o", "Ø": "O", "ł": "l", "Ł": "L"}
_LITERALS |= {char: f"\\{name}{{}}" for char, name in _LETTERS.items()}
_LITERALS |= dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True))
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327",
        "`'^~=u.\"rHvdc",
        strict=True,
    )
)
_LONGEST_WORD = 16  # characters; a line may break inside a longer word


class Tex(str):
    """LaTeX that this package wrote. Any other string is text, and is escaped on its way into a document."""

    __slots__ = ()


def _character(char: str) -> str:
    if char in _LITERALS or char.isascii():
        return _LITERALS.get(char, char)
    tag, *codes = unicodedata.decomposition(char).split() or [""]
    if tag.startswith("<"):  # a raised, lowered or otherwise restyled character
        inner = "".join(_character(chr(int(code, 16))) for code in codes)
        return {"<super>": "\\textsuperscript{%s}", "<sub>": "\\textsubscript{%s}"}.get(tag, "%s") % inner
    base, *marks = list(unicodedata.normalize("NFD", char))
    if marks and (base.isascii() or base in GREEK) and all(mark in _ACCENTS for mark in marks):
        letter = "\\i" if base == "i" else _character(base)
        for mark in marks if base.isascii() else ():
            letter = f"\\{_ACCENTS[mark]}{{{letter}}}"
        return letter
    return f"{{[U+{ord(char):04X}]}}\\allowbreak{{}}"


def escape(value: object) -> Tex:
    """`value` as text, unless it is Tex already. A character that the fonts lack appears as its code point."""
    if isinstance(value, Tex):
        return value
    words = re.split(r"( +)", printable(unicodedata.normalize("NFC", str(value))))
    pieces = ([word] if len(word) <= _LONGEST_WORD else re.findall(".{1,7}", word) for word in words)
    return Tex(
        "".join("\\allowbreak{}".join("".join(map(_character, piece)) for piece in word) for word in pieces)
    )


def prose(sentence: str) -> Tex:
    """A sentence of this package's own terminal text, which may quote a user's names."""
    text = escape(sentence.replace("gaussian", "Gaussian")).replace("$\\Vert$$\\infty$", "$\\Vert_\\infty$")
    text = re.sub(r"(?<![^ (])([hv])(?= |\(|$)", r"$\1$", text.replace("h$\\infty$", "$h_\\infty$"))
    return Tex(text.replace("= {-}", "= $-$"))


def for_mathjax(maths: str) -> str:
    """Mathematics in which the letters of names are Unicode again, since MathJax has no text commands."""
    maths = re.sub(r"\\allowbreak(\{\})?|\\penalty\d+", lambda found: "" if found[1] else " ", maths)
    maths = re.sub(r"\{\[U\+([0-9A-F]+)\]\}", lambda found: chr(int(found[1], 16)), maths)
    for letter, name in (_LETTERS | {"ı": "i"}).items():
        maths = maths.replace(f"\\{name}{{}}", letter)
    marks = {command: mark for mark, command in _ACCENTS.items()}
    accented = re.compile(rf"\\([{re.escape(''.join(marks))}])\{{(?:\\(i)|([^\\{{}}]+))\}}")
    while accented.search(maths):
        maths = accented.sub(lambda found: (found[2] or found[3]) + marks[found[1]], maths)
    return unicodedata.normalize("NFC", maths.replace(_LITERALS["_"], "}\\_\\textit{"))


def tex(pattern: str, *values: object) -> Tex:
    """LaTeX with each `%s` filled by an escaped value."""
    return Tex(pattern % tuple(map(escape, values)))


def join(values: Iterable[object], separator: str = ", ", most: int = 8) -> Tex:
    """The first items, escaped, with a count in place of the rest."""
    items = list(values)
    rest = [f"\\dots\\ ({len(items) - most:,} more)"] if len(items) > most else []
    return Tex(separator.join([*map(escape, items[:most]), *rest]))
