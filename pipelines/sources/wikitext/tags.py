"""Comments, extension tags, HTML tags and character entities."""

import html
import re

# What these hold is not prose. Each pattern stops at the next opening tag, so a tag that is never
# closed costs one pass.
_HIDDEN = """
    ref references gallery imagemap timeline score graph hiero mapframe maplink inputbox
    categorytree templatedata indicator includeonly table syntaxhighlight source pre script style"""
_VERBATIM = "nowiki math chem ce"
_BLOCKS = "p div blockquote center ul ol li dl dt dd h1 h2 h3 h4 h5 h6 hr poem tr caption"
_SPACERS = "br td th"
_INLINE = """
    a abbr b bdi bdo big cite code data del dfn em font i ins kbd mark q rb rp rt ruby s samp small
    span strike strong sub sup time tt u var wbr noinclude onlyinclude section templatestyles tbody"""

_OPENING = re.compile(
    rf"<(?:!--|({'|'.join((_HIDDEN + ' ' + _VERBATIM).split())})(?:[\s/][^<>]*)?>)", re.IGNORECASE
)
_EDGES = {
    name: re.compile(rf"<(/?){name}(?:[\s/][^<>]*)?>", re.IGNORECASE)
    for name in (_HIDDEN + " " + _VERBATIM).split()
}
_REPLACEMENTS = {
    **dict.fromkeys([*_EDGES, *_INLINE.split()], ""),
    **dict.fromkeys(_BLOCKS.split(), "\n\n"),
    **dict.fromkeys(_SPACERS.split(), " "),
}
_TAG = re.compile(r"<(?:sup>([-+\u2212]?\d+)</sup>|/?([A-Za-z]+[1-6]?)(?:[\s/][^<>]*)?>)")
_SIMPLE_FORMULA = re.compile(r"[^\\{}^_&]{1,40}")
_ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][\da-fA-F]{1,6}|[A-Za-z][A-Za-z\d]{1,31});")
_AS_ENTITIES = {ord(sign): f"&#{ord(sign)};" for sign in "[]{}|<>'*#:=_!()-"}
_SUPERSCRIPTS = str.maketrans("0123456789+-\u2212", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻")


def remove_hidden(text: str) -> str:
    """Remove comments, footnotes and the like, and shield verbatim text from the later steps."""
    kept, done = [], 0
    unclosed: set[str] = set()
    while opening := _OPENING.search(text, done):
        start, stop = opening.span()
        kept.append(text[done:start])
        done = stop
        if opening[1] is None:  # A comment that is never closed hides the rest, as on the wiki.
            end = text.find("-->", stop)
            done = end + 3 if end >= 0 else len(text)
            if text.startswith("\n", done) and text.endswith("\n", 0, start):
                done += 1
        elif text[stop - 2] != "/" and (name := opening[1].lower()) not in unclosed:
            if closing := _closing_tag(text, name, stop):
                done = closing.end()
                if name == "nowiki":
                    kept.append(verbatim(text[stop : closing.start()]))
                elif name in ("math", "chem", "ce"):
                    formula = _SIMPLE_FORMULA.fullmatch(text, stop, closing.start())
                    kept.append(verbatim(formula[0].strip()) if formula else "")
            elif name != "ref":
                unclosed.add(name)
    return "".join(kept) + text[done:]


def strip_tags(text: str) -> str:
    """Remove the tags that a wiki allows, and keep what they hold. Any other `<` is text."""
    return _TAG.sub(_replacement, text)


def unescape(text: str) -> str:
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)


def verbatim(text: str) -> str:
    """Spell markup characters as entities, which are decoded last."""
    return text.translate(_AS_ENTITIES)


def superscript(digits: str) -> str:
    return digits.translate(_SUPERSCRIPTS)


def _closing_tag(text: str, name: str, start: int) -> re.Match[str] | None:
    """Find the end of an element. Only tables nest; a footnote that meets another was left open."""
    depth = 1
    while edge := _EDGES[name].search(text, start):
        start = edge.end()
        if edge[1]:
            depth -= 1
            if depth == 0:
                return edge
        elif name == "table":
            depth += 1
        elif name == "ref":
            break
    return None


def _replacement(tag: re.Match[str]) -> str:
    if tag[1]:
        return superscript(tag[1])  # Or 10<sup>3</sup> would become 103.
    return _REPLACEMENTS.get(tag[2].lower(), tag[0])
