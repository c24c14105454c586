"""What AskGNN and its baselines share: labels, links and texts as few-shot episodes."""
