"""AskGNN: a graph retriever of in-context examples, which learns from an LLM's feedback."""
