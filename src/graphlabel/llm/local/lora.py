"""Instruction tuning with a low-rank adapter, which is then merged into the model's weights."""

import warnings
from typing import Any

import numpy as np
import peft
import torch

from graphlabel.llm.local.model import Model
from graphlabel.llm.local.packing import padded
from graphlabel.llm.protocols import TuningJob

_IGNORED = -100


def fine_tune(model: Model, job: TuningJob) -> None:
    """Train a LoRA adapter on the job's replies with AdamW, and merge it into the model."""
    prompts, replies = zip(*job.examples, strict=True)
    written = model.chat.labels(replies)
    room = max(map(len, written))
    asked = model.tokens([model.fitted(prompt, room) for prompt in prompts], room)
    with torch.random.fork_rng():  # peft draws from the global generator.
        torch.manual_seed(job.seed)
        config = peft.LoraConfig(r=job.rank, lora_alpha=2 * job.rank, target_modules="all-linear")
        adapted: Any = peft.get_peft_model(model.network, config)
    weights = [part for part in adapted.parameters() if part.requires_grad]
    optimiser = torch.optim.AdamW(weights, job.learning_rate)
    order = np.random.default_rng(job.seed).permutation(len(asked))
    for batch in np.resize(order, (job.steps, job.batch_size)):
        rows, targets = [asked[i] for i in batch], [written[i] for i in batch]
        if not model.network.config.is_encoder_decoder:
            rows = [asked[i] + written[i] for i in batch]
            targets = [[_IGNORED] * len(asked[i]) + written[i] for i in batch]
        (tokens, real), (labels, wanted) = padded(rows, left=False), padded(targets, left=False)
        inputs = {
            "input_ids": tokens,
            "attention_mask": real.long(),
            "labels": labels.masked_fill(~wanted, _IGNORED),
        }
        optimiser.zero_grad()
        adapted(**{k: v.to(adapted.device) for k, v in inputs.items()}).loss.backward()
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimiser.step()
    with warnings.catch_warnings(action="ignore"):  # About how the merged model would be saved.
        adapted.merge_and_unload().requires_grad_(False)
