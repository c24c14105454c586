"""What AskGNN and its baselines share: labels, links and texts as one kind of quiz."""
