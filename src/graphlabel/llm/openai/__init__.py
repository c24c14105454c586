"""The `openai` back end: any server with an OpenAI-compatible `/chat/completions`."""
