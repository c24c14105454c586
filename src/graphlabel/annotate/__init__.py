"""Asking about nodes: whom to ask, the prompt, the budget, and reading the reply."""
