"""LANO: large language models as active annotators for open-world node classification."""
