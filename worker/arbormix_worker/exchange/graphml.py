"""A model's edges as GraphML."""

import re
from collections.abc import Iterator
from xml.sax.saxutils import quoteattr

from arbormix.variables import Variables
from arbormix_worker.models.distribution import EdgeList

_HEAD = """\
<?xml version="1.0" encoding="UTF-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="weight" for="edge" attr.name="weight" attr.type="double"/>
<key id="support" for="edge" attr.name="support" attr.type="double"/>
<graph edgedefault="undirected">
"""
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def graphml(variables: Variables, edges: EdgeList) -> Iterator[str]:
    """A node's id is its variable's name, with backslash escapes for what XML cannot hold."""
    names = (_NOT_XML.sub(_escaped, name) for name in variables.names.tolist())
    ids = list(map(quoteattr, names))
    yield _HEAD
    yield from (f"<node id={each}/>\n" for each in ids)
    for source, target, weight, support in zip(*(each.tolist() for each in edges), strict=True):
        yield (
            f'<edge source={ids[source]} target={ids[target]}><data key="weight">{weight}</data>'
            f'<data key="support">{support}</data></edge>\n'
        )
    yield "</graph>\n</graphml>\n"


def _escaped(character: re.Match[str]) -> str:
    return character[0].encode("unicode_escape").decode()
