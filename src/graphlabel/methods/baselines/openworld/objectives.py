"""Each open-world baseline's objective by name, and the encoder that they share."""

import torch

from graphlabel.gnn.gat import Attention, Experts, Shape
from graphlabel.methods.baselines.openworld import (
    infonce,
    oodgat,
    opencon,
    openldn,
    openwgl,
    orca,
    simgcd,
)
from graphlabel.methods.baselines.openworld.settings import Settings
from graphlabel.methods.openworld.objective import Objective
from graphlabel.methods.openworld.openima import OpenIMA

OBJECTIVES: dict[str, type[Objective]] = {
    "oodgat": oodgat.OODGAT,
    "openwgl": openwgl.OpenWGL,
    "orca": orca.ORCA,
    "orca-zm": orca.ZeroMargin,
    "simgcd": simgcd.SimGCD,
    "openldn": openldn.OpenLDN,
    "opencon": opencon.OpenCon,
    "opencon-kmeans": opencon.OpenConKMeans,
    "infonce": infonce.InfoNCE,
    "infonce-supcon": infonce.WithSupCon,
    "infonce-supcon-ce": infonce.WithCrossEntropy,
    "openima": OpenIMA,
}


def encoder(name: str, settings: Settings, width: int, random: torch.Generator) -> Experts:
    """Build a baseline's two-layer GAT for features of this width. OODGAT has its own attention."""
    shape = Shape(2, settings.width, settings.heads, settings.dropout, False, settings.width, True)
    return Experts(width, [shape], random, oodgat.OODAttention if name == "oodgat" else Attention)
