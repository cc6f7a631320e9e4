"""XML as an lxml tree, within limits."""

from lxml import etree

from feedhost.formats.entry import NotAFeed
from feedhost.problems import Problem

MAX_DEPTH = 256  # libxml2's own limit
TOO_DEEP = Problem("formats.too_deep", {"limit": MAX_DEPTH})
MAX_NAMESPACE_LENGTH = 500  # lxml copies it into the name of everything that is in it
UNFINISHED = "feedhost-unfinished"  # the attribute that marks the item in which a document ended

Element = etree.Element


def tag_of(element: Element) -> str:
    """Our trees hold no comments or processing instructions, whose tags are not strings."""
    return element.tag  # type: ignore[return-value]


def well_formed(body: bytes, charset: str | None) -> Element | None:
    """The root of a document that needs no mending, in the charset that its server names."""
    try:
        return parse(body.lstrip(), charset)
    except LookupError:
        return None


def parse(data: bytes, charset: str | None = None, balanced: bool = False) -> Element | None:
    # Do not add collect_ids=False: with it, libxml2 loads external DTDs.
    parser = etree.XMLParser(
        encoding=charset,
        resolve_entities="internal",
        no_network=True,
        remove_comments=True,
        remove_pis=True,
        recover=balanced,
        huge_tree=balanced,
    )
    try:
        root = etree.fromstring(data, parser)
    except etree.XMLSyntaxError as error:
        if "amplification" in error.msg or error.code == etree.ErrorTypes.ERR_ENTITY_LOOP:
            raise NotAFeed("formats.entity_expansion") from None
        if "Excessive depth" in error.msg:
            raise NotAFeed(TOO_DEEP) from None
        return None
    if root is not None:
        _check_namespaces(root)
    return root


def _check_namespaces(root: Element) -> None:
    for _, declared in etree.iterwalk(root, events=("start-ns",)):
        if declared and len(declared[1]) > MAX_NAMESPACE_LENGTH:
            raise NotAFeed("formats.long_namespace", limit=MAX_NAMESPACE_LENGTH)
