"""Each baseline's objective."""

from graphlabel.gnn.gat import Attention
from graphlabel.methods.baselines.openworld import (
    infonce,
    oodgat,
    opencon,
    openldn,
    openwgl,
    orca,
    simgcd,
)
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
LAYERS: dict[str, type[Attention]] = {"oodgat": oodgat.OODAttention}
