"""The graph of text records, and how it is put together from tables."""
