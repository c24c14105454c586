"""The back end for services: any server with an OpenAI-compatible `/chat/completions`."""
