"""Serve a small chat model through llama.cpp, to try the `openai` back end against a real server.

Usage: python scripts/llama_server.py [--model OWNER/NAME] [--port N] [--convert-only]

The model is a SmolLM2 or SmolLM3. Its safetensors weights are converted to GGUF once, since
packaged builds of llama.cpp ship no converter. `llama-server` must be on the PATH.
"""

import argparse
import json
import os
import shutil
from itertools import chain
from pathlib import Path

import gguf
from huggingface_hub import snapshot_download
from platformdirs import user_cache_path
from safetensors.torch import load_file


def convert(model, target):
    folder = Path(snapshot_download(model, allow_patterns=["*.json", "*.jinja", "*.safetensors"]))
    config, tokenizer, chat = (
        json.loads((folder / name).read_bytes())
        for name in ("config.json", "tokenizer.json", "tokenizer_config.json")
    )
    draft = target.with_suffix(f".{os.getpid()}.draft")
    writer = gguf.GGUFWriter(draft, config["model_type"])
    describe_network(writer, config)
    template = chat.get("chat_template") or (folder / "chat_template.jinja").read_text("utf-8")
    describe_tokenizer(writer, config, tokenizer, template)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    shards = sorted(folder.glob("*.safetensors"))
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, tensor in chain.from_iterable(load_file(x).items() for x in shards):
        values, kind = tensor.float().numpy(), None
        if count := heads.get(name.split(".")[-2]):
            # transformers rotates a head's two halves; llama.cpp rotates neighbouring pairs.
            values = values.reshape(count, 2, -1, values.shape[1]).swapaxes(1, 2)
            values = values.reshape(tensor.shape)
        if values.ndim == 2:
            kind = gguf.GGMLQuantizationType.Q8_0
            values = gguf.quants.quantize(values, kind)
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), values, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    draft.replace(target)


def describe_network(writer, config):
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def describe_tokenizer(writer, config, tokenizer, template):
    added = tokenizer["added_tokens"]
    numbers = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in added}
    tokens = sorted(numbers, key=numbers.get)
    kinds = {
        token["content"]: gguf.TokenType.CONTROL
        if token["special"]
        else gguf.TokenType.USER_DEFINED
        for token in added
    }
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre({"llama": "smollm", "smollm3": "llama-bpe"}[config["model_type"]])
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.get(token, gguf.TokenType.NORMAL) for token in tokens])
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    writer.add_bos_token_id(config["bos_token_id"] or 0)
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(template)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("--port", default="8080")
    parser.add_argument("--convert-only", action="store_true", help="Print the GGUF file's path.")
    arguments, others = parser.parse_known_args()
    server = shutil.which("llama-server")
    if server is None and not arguments.convert_only:
        parser.error(
            "llama-server is not on the PATH: install llama.cpp, as docs/services.md shows."
        )
    target = (
        user_cache_path("graphlabel", ensure_exists=True) / f"{Path(arguments.model).name}.gguf"
    )
    if not target.exists():
        convert(arguments.model, target)
    if arguments.convert_only:
        print(target)
        return
    address = ["--host", "127.0.0.1", "--port", arguments.port]
    os.execv(server, [server, "--model", str(target), "--ctx-size", "8192", *address, *others])


if __name__ == "__main__":
    main()
