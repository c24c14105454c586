"""Prompts and labels as the token ids that a model was trained to see."""

import re
from collections.abc import Sequence
from typing import Any

from graphlabel.llm.protocols import SOFT

Tokens = list[int]
_SLOT = "GRAPHLABELSLOT"


class Chat:
    """A tokenizer that makes a prompt one user turn, and a label the assistant turn after it.

    Each label ends in a terminator, so that "Theory" doesn't absorb "Theory of Computation". It is
    the end-of-turn token for a chat model, end-of-text for an encoder-decoder, and a newline for a
    base model, whose label follows the prompt after a space.
    """

    def __init__(self, tokenizer: Any, encoder_decoder: bool) -> None:
        self._tokenizer = tokenizer
        self._templated = bool(tokenizer.chat_template) and not encoder_decoder
        self._lead = self._reply_opening = ""
        if self._templated:
            before, _, closing = self._render("Hello", reply=_SLOT).rpartition(_SLOT)
            self._reply_opening = _reply_opening(self._render("Hello"), before)
            self.terminator: int = [*self._encode(closing.lstrip(" ")), tokenizer.eos_token_id][0]
        elif encoder_decoder:
            self.terminator = tokenizer.eos_token_id
        else:
            self._lead, self.terminator = " ", self._encode("\n")[-1]
        special = {str(t) for t in tokenizer.added_tokens_decoder.values() if t.special}
        self._special = re.compile("|".join(map(re.escape, sorted(special))) or "(?!)")

    def prompts(self, prompts: Sequence[str]) -> list[Tokens]:
        """Tokenise each prompt, inside the chat template if the model has one."""
        texts = list(map(self._prompt_text, prompts))
        encoded = self._tokenizer(texts, add_special_tokens=not self._templated, verbose=False)
        return [ids or [self.terminator] for ids in encoded["input_ids"]]

    def around_marks(self, prompt: str) -> list[Tokens]:
        """Give a prompt's tokens before, between and after its soft-token marks."""
        pieces = list(map(self._encode, self._prompt_text(prompt).split(SOFT)))
        if not self._templated:
            special, start = self._tokenizer.encode(""), self._tokenizer.bos_token_id
            pieces[0][:0] = [token for token in special[:1] if token == start]
            pieces[-1] += special[bool(special and special[0] == start) :]
        return pieces

    def labels(self, labels: Sequence[str]) -> list[Tokens]:
        """Tokenise each label as a whole reply, with its terminator."""
        return [[*self._encode(self._lead + self._defuse(x)), self.terminator] for x in labels]

    def decode(self, tokens: Tokens) -> str:
        return str(self._tokenizer.decode(tokens, skip_special_tokens=True)).strip()

    def _prompt_text(self, prompt: str) -> str:
        text = self._defuse(prompt)
        return self._render(text) + self._reply_opening if self._templated else text

    def _defuse(self, text: str) -> str:
        """Split any special token that the text spells out, so that it stays text."""
        return self._special.sub(lambda match: f"{match[0][0]} {match[0][1:]}", text)

    def _encode(self, text: str) -> Tokens:
        return list(self._tokenizer.encode(text, add_special_tokens=False))

    def _render(self, prompt: str, reply: str | None = None) -> str:
        turns = [{"role": "user", "content": prompt}]
        if reply is not None:
            turns.append({"role": "assistant", "content": reply})
        return str(
            self._tokenizer.apply_chat_template(
                turns, tokenize=False, add_generation_prompt=reply is None, enable_thinking=False
            )
        )


def _reply_opening(prompt: str, before_reply: str) -> str:
    """Find what must follow a template's generation prompt for the next token to start the reply.

    `before_reply` is all that the template writes before a finished reply. gpt-oss names the
    reply's channel there. Other templates end their generation prompt inside a block of thinking.
    """
    if prompt.rstrip().endswith("<think>"):
        return "\n</think>\n\n"
    # Only the assistant's turns are compared, since the system's may hold the time.
    turn, whole_turn = (text.rpartition("Hello")[2] for text in (prompt, before_reply))
    return whole_turn.removeprefix(turn).rstrip(" ") if whole_turn.startswith(turn) else ""
