"""Scoring 40 labels with `load_llm(...).score`, beside one forward pass for each label.

Usage: python benchmarks/scoring.py DATA_DIR [--model OWNER/NAME] [--dtype float32|bfloat16]

The labels are arxiv_2023's classes and "Other", and the prompts are about Cora's papers. The plain
side is written here on transformers alone, with the same weights and number type.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch

import graphlabel as gl


@torch.inference_mode()
def plain_score(network, prompt, label):
    if network.config.is_encoder_decoder:
        logits = network(input_ids=torch.tensor([prompt]), labels=torch.tensor([label])).logits
    else:
        tokens = torch.tensor([prompt + label[:-1]])
        logits = network(input_ids=tokens, use_cache=False, logits_to_keep=len(label)).logits
    return logits[0].float().log_softmax(-1)[range(len(label)), label].sum().item()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="")
    parser.add_argument("--dtype", default="float32")
    arguments = parser.parse_args()
    labels = [*pd.read_csv(arguments.data / "arxiv_2023/classes.csv")["name"], "Other"]
    papers = pd.read_parquet(arguments.data / "cora/nodes.parquet").sample(4, random_state=0)
    opening = "Classify the text into one of these classes:\n- " + "\n- ".join(labels)
    prompts = [
        f"{opening}\n\nText: {f'{title} {abstract}'[:600]}\n\nAnswer with the class name only."
        for title, abstract in zip(papers["title"], papers["abstract"], strict=True)
    ]
    llm = gl.load_llm(f"local:{arguments.model}", dtype=arguments.dtype)
    llm.score(["Warm up."], labels)
    network, chat = llm.model.network, llm.model.chat
    rows, endings = chat.prompts(prompts), chat.labels(labels)

    def timed(work):
        started = time.perf_counter()
        return np.array(work()), (time.perf_counter() - started) / len(prompts)

    plain, slow = timed(lambda: [[plain_score(network, r, e) for e in endings] for r in rows])
    print(f"{llm.traits.name}, {arguments.dtype}, {np.mean([len(r) for r in rows]):.0f} tokens")
    print(f"one pass for each label  {slow:6.2f} s a prompt")
    for name, work in {
        "a call for each prompt": lambda: [llm.score([p], labels)[0] for p in prompts],
        "one call for them all": lambda: llm.score(prompts, labels),
    }.items():
        llm.score(["Forget the cached prefix of the prompts above."] * 2, labels)
        scores, fast = timed(work)
        gap = np.abs(scores - plain).max()
        print(f"{name:<24} {fast:6.2f} s a prompt, {slow / fast:.1f}x, within {gap:.5f}")


if __name__ == "__main__":
    main()
