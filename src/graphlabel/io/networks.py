"""GraphML and GEXF files, which hold nodes and edges together.

They are read here, and not by networkx, which drops nested nodes and defaults, merges nodes that
share an id, and refuses a file for the type of any attribute.
"""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import IO
from xml.etree.ElementTree import Element, parse

from graphlabel.errors import InputError
from graphlabel.graph.foreign import network_table
from graphlabel.graph.table import Table

Attributes = dict[str, str | None]
_CAPTION = "label"
_FEWEST_CAPTIONS = 5


def read_graphml(name: str, file: IO[bytes], _: Collection[str]) -> Table:
    """Read all the nodes and edges of GraphML, at any depth. yEd's captions become `label`."""
    root = _root(name, file, "graphml")
    if root.find(".//hyperedge") is not None:
        raise InputError(f"{name} has hyperedges: write each as edges between two nodes.")
    keys = root.findall("key")
    names = {key.get("id"): key.get("attr.name") or key.get("id", "") for key in keys}
    drawings = {key.get("id") for key in keys if key.get("yfiles.type")}

    def defaults(kind: str) -> Attributes:
        own = (
            x for x in keys if x.get("for", "all") in (kind, "all") and len(x.findall("default"))
        )
        return {names[key.get("id")]: key.findtext("default") for key in own}

    def attributes(item: Element, found: Attributes) -> Attributes:
        if about := item.findtext("desc"):
            found["description"] = about
        for data in item.iterfind("data"):
            if (key := data.get("key", "")) not in drawings:
                found[names.get(key, key)] = "".join(data.itertext())
            elif caption := data.findtext(".//NodeLabel"):
                found.setdefault(_CAPTION, caption)
        return found

    for_nodes, for_edges = defaults("node"), defaults("edge")
    nodes = [(node.get("id"), attributes(node, dict(for_nodes))) for node in root.iter("node")]
    edges = []
    for graph in root.iter("graph"):
        usual = "true" if graph.get("edgedefault") == "directed" else "false"
        for edge in graph.iterfind("edge"):
            is_directed = edge.get("directed", usual) == "true"
            edges += _both_ways(edge, attributes(edge, dict(for_edges)), is_directed)
    is_drawn = root.find(".//NodeLabel") is not None and _CAPTION not in names.values()
    return replace(network_table(name, nodes, edges), caption=_CAPTION if is_drawn else None)


def read_gexf(name: str, file: IO[bytes], _: Collection[str]) -> Table:
    """Read all the nodes and edges of GEXF, of any version, without their layout."""
    root = _root(name, file, "gexf")

    def read(kind: str, items: Iterable[Element]) -> list[Attributes]:
        declared = root.findall(f"graph/attributes[@class='{kind}']/attribute")
        names = {x.get("id"): x.get("title") or x.get("id", "") for x in declared}
        defaults = {names[x.get("id")]: x.findtext("default") for x in declared}
        return [
            defaults
            | {
                names.get(key := x.get("for") or x.get("id", ""), key): x.get("value")
                for x in sorted(item.iterfind("attvalues/attvalue"), key=_age)
            }
            for item in items
        ]

    elements, links = list(root.iter("node")), list(root.iter("edge"))
    nodes = list(zip((node.get("id") for node in elements), read("node", elements), strict=True))
    # A label that repeats the id is the format's stand-in for none.
    own = {x.get("label") for x in elements if x.get("label") not in (None, x.get("id"))}
    has_others = any(attributes for _, attributes in nodes)
    is_caption = 2 * len(own) > len(nodes) and (len(own) >= _FEWEST_CAPTIONS or not has_others)
    column = "name" if any(_CAPTION in attributes for _, attributes in nodes) else _CAPTION
    for element, (node, attributes) in zip(elements, nodes, strict=True):
        if (label := element.get("label")) and (label != node or is_caption):
            attributes.setdefault(column, label)
    usual, edges = root.find("graph[@defaultedgetype='directed']") is not None, []
    for link, attributes in zip(links, read("edge", links), strict=True):
        is_directed = link.get("type", "directed" if usual else "") == "directed"
        weight = link.get("weight") or attributes.get("weight") or "1"
        edges += _both_ways(link, attributes | {"weight": weight}, is_directed)
    return replace(network_table(name, nodes, edges), caption=column if is_caption else None)


def _root(name: str, file: IO[bytes], tag: str) -> Element:
    """Parse XML, and drop its namespaces, which differ from one program and version to another."""
    root = parse(file).getroot()
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    if root.tag != tag:
        raise InputError(f"{name} holds <{root.tag}> and not <{tag}>: check the file's suffix.")
    return root


def _age(value: Element) -> tuple[bool, int, str]:
    """Order the values that an attribute had over time, so that the latest comes last."""
    start = value.get("start") or value.get("timestamp") or ""
    return "end" not in value.attrib, len(start), start


def _both_ways(
    edge: Element, attributes: Attributes, is_directed: bool
) -> list[tuple[str | None, str | None, Attributes]]:
    """List an edge once, or in both directions if it has none."""
    source, target = edge.get("source"), edge.get("target")
    return [(source, target, attributes), (target, source, attributes)][: 2 - is_directed]
