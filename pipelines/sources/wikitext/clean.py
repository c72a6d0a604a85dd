"""The cleaner's steps, in order. Each takes time in proportion to the text."""

import re

from tagmill.pipelines.sources.wikitext.blocks import paragraphs, remove_tables
from tagmill.pipelines.sources.wikitext.links import Namespaces, replace_links
from tagmill.pipelines.sources.wikitext.tags import remove_hidden, strip_tags, unescape
from tagmill.pipelines.sources.wikitext.templates import expand_templates

# Every pattern starts with a literal character, which `re` finds far faster than a class.
_EMPHASIS = re.compile(r"''(?:'''|')?(?!')")
_ITALIC_POSSESSIVE = re.compile(r"''(?<!''')([^'\n]+)'''(?=s\b)")
_SWITCH = re.compile(r"__[^\W\d_a-z]+(?:_[^\W\d_a-z]+){0,3}__")
_SPACES = re.compile(r"  +")
_AFTER_OPENING = re.compile(r"\([ ,;:]+")
_BEFORE_CLOSING = re.compile(r"\)(?<=[ ,;:]\))")
_EMPTY_BRACKETS = (" ()", " []", ' ""')
_BEFORE_COMMA = re.compile(r",(?<= ,)|,[ ,]*,")
_BEFORE_STOP = re.compile(r"\.(?<=[ ,]\.)(?= [^.]|\n|\Z)(?<!\. \.)")


def clean_wikitext(wikitext: str, namespaces: Namespaces, title: str = "") -> tuple[str, list[str]]:
    """Return a page's prose, with a blank line between paragraphs, and its categories.

    Raise RecursionError if templates or links are nested past the limit.
    """
    text = remove_hidden(wikitext)
    text = expand_templates(text, title)
    text = remove_tables(text)
    text, categories = replace_links(text, namespaces)
    text = _ITALIC_POSSESSIVE.sub(r"\1&#39;", strip_tags(text))
    text = _SWITCH.sub("", _EMPHASIS.sub("", text))
    text = text.replace("&nbsp;", " ").replace("\u00a0", " ").replace("\t", " ")
    text = _close_gaps(paragraphs(text))
    return unescape(text).strip(), [unescape(category) for category in categories]


def _close_gaps(text: str) -> str:
    """Mend the punctuation around what was removed."""
    text = _SPACES.sub(" ", text)
    text = _AFTER_OPENING.sub("(", text)
    text = _trim_before(_BEFORE_CLOSING, ")", " ,;:", text)
    for empty in _EMPTY_BRACKETS:
        text = text.replace(empty, "")
    text = _trim_before(_BEFORE_COMMA, ",", " ", text.replace(" ;", ";"))
    return _trim_before(_BEFORE_STOP, ".", " ,", text)


def _trim_before(pattern: re.Pattern[str], sign: str, unwanted: str, text: str) -> str:
    *parts, last = pattern.split(text)
    return sign.join([*(part.rstrip(unwanted) for part in parts), last])
