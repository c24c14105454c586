"""What a call runs on: its options, the LLM, the encoder, caches, caps and Ray; the dry run."""
