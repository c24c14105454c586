"""One epoch of LANO's training, beside the same model on dense features and stock `GATConv`.

Usage: python benchmarks/lano_epoch.py SET_DIR

Both sides have the same weights, batches and loss. The losses are compared without dropout, and
the times with it. Peak memory is read before the plain side is built.
"""

import resource
import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from scipy import sparse
from torch.nn import functional
from torch_geometric.nn import GATConv

from graphlabel.benchmark.datasets import read_dataset
from graphlabel.gnn.field import TensorGraph
from graphlabel.gnn.gat import Experts
from graphlabel.methods.lano.experts import shapes
from graphlabel.methods.lano.objective import LanoObjective
from graphlabel.methods.lano.settings import Settings
from graphlabel.methods.openworld.objective import embedded
from graphlabel.methods.openworld.problem import inputs_of, pose
from graphlabel.methods.openworld.trainer import Trainer, encoded
from graphlabel.methods.task import Task
from graphlabel.run.data import Encoding


class Plain(torch.nn.Module):
    def __init__(self, ours, inputs, graph):
        super().__init__()
        self.shapes, self.depth, self.graph = ours.shapes, ours.depth, graph
        self.rows = torch.tensor(sparse.csr_array(inputs.features).toarray(), device=graph.device)
        self.index = torch.tensor(np.array(inputs.edges.nonzero()), device=graph.device).long()
        self.stacks = torch.nn.ModuleList(
            torch.nn.ModuleList(self.stock(layer, shape) for layer in stack)
            for stack, shape in zip(ours.stacks, ours.shapes, strict=True)
        )

    @staticmethod
    def stock(layer, shape):
        heads, width = layer.source.shape
        conv = GATConv(
            len(layer.weight), width, heads, dropout=shape.dropout, residual=shape.residual
        )
        conv.lin.weight.data, conv.bias.data = layer.weight.data.T.clone(), layer.bias.data.clone()
        conv.att_src.data = layer.source.data[None].clone()
        conv.att_dst.data = layer.target.data[None].clone()
        if shape.residual:
            conv.res.weight.data = layer.skip.data.T.clone()
        return conv

    def forward(self, field):
        outputs = []
        for stack, shape in zip(self.stacks, self.shapes, strict=True):
            rows = self.rows
            for depth, conv in enumerate(stack):
                rows = functional.elu(rows) if depth else rows
                rows = conv(functional.dropout(rows, shape.dropout, self.training), self.index)
            outputs.append(rows[self.graph.batch])
        return torch.stack(outputs, dim=1)


class Remembering(TensorGraph):
    def field(self, nodes, *rest):
        self.batch = nodes
        return super().field(nodes, *rest)


def epoch(inputs, problem, graph, plain, dropout):
    """Its loss and seconds, from fresh weights, once the warm-up is over."""
    settings, random = Settings(), torch.Generator(graph.device).manual_seed(0)
    kinds = [replace(shape, dropout=shape.dropout * dropout) for shape in shapes(settings.tokens)]
    lano = LanoObjective(problem, settings, Experts(graph.width, kinds, random), random, None)
    (outputs,) = encoded(graph, lano.encoder, lano.tensor(problem.nodes))
    lano.end_epoch(0, outputs, embedded(outputs).cpu().numpy())
    if plain:
        lano.encoder = Plain(lano.encoder, inputs, graph)
    trainer, started = Trainer(graph, lano), time.perf_counter()
    return trainer.train_epoch(settings.warm_up), time.perf_counter() - started


def main():
    data = read_dataset(Path(sys.argv[1]))
    source, given = data.graph, np.where(np.arange(len(data.truth)) % 50, -1, data.truth)
    task = Task(source, Encoding(), data.classes, given, 0)
    inputs = inputs_of(task)
    problem = pose(task, inputs, Settings(), np.random.default_rng(0))
    run = partial(epoch, inputs, problem, Remembering(inputs.features, inputs.edges))
    loss, fast = run(False, 0)[0], run(False, 1)[1]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"graphlabel {fast:6.2f} s, loss {loss:.4f}, peak {peak:.1f} GB", flush=True)
    loss, slow = run(True, 0)[0], run(True, 1)[1]
    print(f"plain      {slow:6.2f} s, loss {loss:.4f}, {slow / fast:.1f}x")


if __name__ == "__main__":
    main()
