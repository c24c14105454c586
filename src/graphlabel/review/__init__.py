"""Corrections at work: making them, replaying them, learning from them, and the review queue."""
