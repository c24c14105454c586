"""The `local` back end: a transformers model in this process."""
