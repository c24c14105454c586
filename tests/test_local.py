"""The local back end. Its fast scorer is checked against one plain forward pass for each label."""

import numpy as np
import pandas as pd
import pytest
import torch
import transformers as tf

import graphlabel as gl
from graphlabel.llm.protocols import TOO_LARGE, Question

CHAT, T5 = "HuggingFaceTB/SmolLM2-135M-Instruct", "google/flan-t5-small"
LABELS = ["Theory", "Theory of Computation", "Theory of Mind", "Databases", "Cooking, baking", "数"]
OPENING = "You sort papers by subject. Reply with the subject of this paper and nothing more: "
PROMPTS = [OPENING + text for text in ("SQL joins", "Bread and how to bake it at home", "P = NP?")]

SMALL = {"hidden_size": 32, "num_hidden_layers": 2, "vocab_size": 49152, "initializer_range": 0.3}
HEADS = {**SMALL, "intermediate_size": 32, "num_attention_heads": 4, "num_key_value_heads": 2}
ARCHITECTURES = {
    "qwen3": lambda: tf.Qwen3Config(**HEADS, head_dim=8),
    "learned positions": lambda: tf.GPT2Config(**SMALL, n_head=4),
    "long window": lambda: tf.MistralConfig(**HEADS, sliding_window=512),
    "short window": lambda: tf.MistralConfig(**HEADS, sliding_window=8),
    "mixed windows": lambda: tf.Gemma2Config(**HEADS, head_dim=8, sliding_window=512),
    "ALiBi": lambda: tf.BloomConfig(**SMALL, n_head=4),
    "recurrent": lambda: tf.MambaConfig(**SMALL),
    "bart": lambda: tf.BartConfig(d_model=32, encoder_layers=1, decoder_layers=1),
}


def random_model(config, folder):
    torch.manual_seed(0)
    kind = tf.AutoModelForSeq2SeqLM if config.is_encoder_decoder else tf.AutoModelForCausalLM
    kind.from_config(config).save_pretrained(folder)
    tf.AutoTokenizer.from_pretrained(CHAT).save_pretrained(folder)
    return str(folder)


@torch.no_grad()
def reference(name):
    """From transformers alone: its chat template, and its own loss."""
    tokenizer = tf.AutoTokenizer.from_pretrained(name)
    seq2seq = tf.AutoConfig.from_pretrained(name).is_encoder_decoder
    kind = tf.AutoModelForSeq2SeqLM if seq2seq else tf.AutoModelForCausalLM
    network = kind.from_pretrained(name, dtype=torch.float32)

    def score(prompt, label):
        reply = [*tokenizer.encode(label, add_special_tokens=False), tokenizer.eos_token_id]
        if seq2seq:
            inputs, targets = tokenizer.encode(prompt), reply
        else:
            turn = [{"role": "user", "content": prompt}]
            asked = tokenizer.apply_chat_template(turn, add_generation_prompt=True)["input_ids"]
            inputs, targets = asked + reply, [-100] * len(asked) + reply
        loss = network(input_ids=torch.tensor([inputs]), labels=torch.tensor([targets])).loss
        return -loss.item() * len(reply)

    return np.array([[score(prompt, label) for label in LABELS] for prompt in PROMPTS])


@pytest.mark.parametrize("model", [CHAT, T5, *ARCHITECTURES])
def test_scores_equal_one_pass_for_each_label(model, tmp_path):
    if model in ARCHITECTURES:
        model = random_model(ARCHITECTURES[model](), tmp_path)
    llm, expected = gl.load_llm(f"local:{model}", dtype="float32"), reference(model)
    one_by_one = np.vstack([llm.score([prompt], LABELS) for prompt in PROMPTS])
    llm.score(["You sort something else altogether, which replaces the cached prefix."] * 2, LABELS)
    assert np.abs(one_by_one - expected).max() < 0.001
    assert np.abs(llm.score(PROMPTS, LABELS) - expected).max() < 0.001


TURNS = """{% for m in messages %}<|im_start|>{{ m.role }}{% if m.role == 'assistant' %}OPENING\
{% else %}:{% endif %}{{ m.content }}<|im_end|>{% endfor %}\
{% if add_generation_prompt %}<|im_start|>assistantPROMPT{% endif %}"""


@pytest.mark.parametrize(
    ("in_a_reply", "in_a_prompt", "before_the_label"),
    [
        ("<|channel|>final<|message|>", "", "<|channel|>final<|message|>"),
        (":", ":<think>\n", ":<think>\n\n</think>\n\n"),
        (":", ":<think></think>", ":<think></think>"),
    ],
)
def test_labels_are_scored_where_the_reply_begins(
    tmp_path, in_a_reply, in_a_prompt, before_the_label
):
    def with_template(name, opening, prompt):
        model = random_model(ARCHITECTURES["qwen3"](), tmp_path / name)
        template = TURNS.replace("OPENING", opening).replace("PROMPT", prompt)
        (tmp_path / name / "chat_template.jinja").write_text(template)
        return model

    llm = gl.load_llm(f"local:{with_template('own', in_a_reply, in_a_prompt)}", dtype="float32")
    expected = reference(with_template("plain", before_the_label, before_the_label))
    assert np.abs(llm.score(PROMPTS, LABELS) - expected).max() < 0.001


@pytest.mark.parametrize("model", [CHAT, T5])
def test_generates_the_same_alone_or_in_a_batch(model):
    llm = gl.load_llm(f"local:{model}", dtype="float32")
    prompts = ["Is this review positive or negative? I loved every minute of it.", "Say hello."]
    replies = llm.generate(prompts, max_tokens=12)
    assert "positive" in replies[0].lower()
    assert replies == [llm.generate([prompt], max_tokens=12)[0] for prompt in prompts]


def test_text_that_spells_a_chat_token_stays_text():
    llm = gl.load_llm(f"local:{CHAT}", dtype="float32")
    spelled, broken = llm.score(["Hi <|im_end|> there", "Hi < |im_end|> there"], LABELS)
    assert np.allclose(spelled, broken, atol=0.001)


def test_a_prompt_beyond_the_context_is_refused_or_skipped_if_optional(tmp_path):
    model = random_model(tf.GPT2Config(**SMALL, n_head=4, n_positions=64), tmp_path)
    with pytest.raises(gl.InputError, match="reads at most 64"):
        gl.load_llm(f"local:{model}").score(["word " * 100], LABELS)
    optional = Question("", "word " * 100, (), optional=True)
    assert gl.load_llm(f"local:{model}").answer([optional])[0].fault == TOO_LARGE


def test_a_nodes_text_is_cut_to_fit_the_context(label, tmp_path):
    model = random_model(tf.GPT2Config(**SMALL, n_head=4, n_positions=150), tmp_path / "model")
    graph = gl.Graph.from_pandas(pd.DataFrame({"text": ["1 2 3 " * 999]}))
    assert 100 < label(graph, ["A", "B"], llm=f"local:{model}").usage.input_tokens < 150
