"""What LANO and its baselines share: the problem, the trainer, and classes from embeddings."""
