"""A large sparse matrix times dense rows, on every core or on the GPU."""

import numpy as np
import torch
from scipy import sparse
from torch.nn import functional

from graphlabel import pretrained
from graphlabel.arrays import Floats


class Product:
    """A sparse matrix that multiplies dense rows when called, through torch's `embedding_bag`.

    Each of its rows is a bag of embeddings, whose kernels fetch scattered rows ahead of time.
    """

    def __init__(self, matrix: sparse.csr_array) -> None:
        self._device = pretrained.training_device()
        self._columns, self._offsets, self._weights = (
            torch.as_tensor(np.require(part, requirements="W"), device=self._device)
            for part in (matrix.indices, matrix.indptr, matrix.data.astype(np.float32, copy=False))
        )

    def __call__(self, values: Floats) -> Floats:
        rows = torch.as_tensor(np.require(values, np.float32, ["C", "W"]), device=self._device)
        sums = functional.embedding_bag(
            self._columns,
            rows,
            self._offsets,
            mode="sum",
            per_sample_weights=self._weights,
            include_last_offset=True,
        )
        return sums.cpu().numpy()
