"""On a GPU: scoring 40 labels with a random model of Qwen3-8B's shape, and propagation.

Usage: python benchmarks/gpu.py

Prompts are 500 random tokens, of which none are shared, ten to a call as in a run. The rate counts
two operations for each weight and token, and so leaves out attention.
"""

import time

import numpy as np
import torch
import transformers as tf
from scipy import sparse

from graphlabel.gnn.propagate import Links
from graphlabel.llm.local.fused import fuse
from graphlabel.llm.local.packing import PackedLabels
from graphlabel.llm.local.scoring import LabelScorer

SHAPE = {"hidden_size": 4096, "intermediate_size": 12288, "num_hidden_layers": 36, "head_dim": 128}
SHAPE |= {"num_attention_heads": 32, "num_key_value_heads": 8, "vocab_size": 151936}


def timed(work, times):
    work()
    torch.cuda.synchronize()
    started = time.perf_counter()
    for _ in range(times):
        found = work()
    torch.cuda.synchronize()
    return found, (time.perf_counter() - started) / times


def random_model():
    with torch.device("cuda"):
        return tf.AutoModelForCausalLM.from_config(
            tf.Qwen3Config(**SHAPE), dtype=torch.bfloat16
        ).eval()


def scoring(model):
    rng, scorer = np.random.default_rng(0), LabelScorer(model)
    prompts = rng.integers(1, 150_000, (10, 500)).tolist()
    labels = [[*rng.integers(1, 150_000, rng.integers(1, 5)).tolist(), 0] for _ in range(40)]
    square = torch.randn(8192, 8192, device="cuda", dtype=torch.bfloat16)
    peak = 2 * 8192**3 / timed(lambda: square @ square, 1000)[1]
    plain, slow = timed(lambda: scorer.row_per_label(prompts[0], labels), 3)
    fuse(model)
    packed, fast = timed(lambda: scorer(prompts, labels), 10)
    slots, body = len(PackedLabels.of(labels, 0, merge=True).tokens), model.model.layers
    work = sum(part.numel() for part in body.parameters()) * (499 + slots)
    rate = 2 * (work + model.lm_head.weight.numel() * slots) * len(prompts) / fast
    print(f"a row a label {slow:.3f} s a prompt, packed {fast / 10:.4f} s: {10 * slow / fast:.1f}x")
    print(f"{rate / 1e12:.0f} TFLOP/s, {rate / peak:.0%} of a plain product's {peak / 1e12:.0f}")
    print(f"scores differ by {(packed[0] - plain).abs().max():.2f} in {plain.abs().mean():.0f}")


def propagation():
    rng, count, degree = np.random.default_rng(0), 500_000, 50
    parts = np.ones(count * degree, "f"), rng.integers(count, size=count * degree, dtype=np.int32)
    edges = sparse.csr_array((*parts, degree * np.arange(count + 1, dtype=np.int32)))
    values, links = rng.random((count, 100), np.float32), Links(edges)
    (found, fast), (plain, slow) = (
        timed(lambda: links.gather(values), 3),
        timed(lambda: edges @ values, 1),
    )
    print(f"25M links {fast:.2f} s, SciPy {slow:.2f} s, within {abs(found - plain).max():.0e}")


if __name__ == "__main__":
    scoring(random_model())
    propagation()
