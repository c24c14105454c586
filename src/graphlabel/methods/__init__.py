"""Run methods. Each takes a Task and an annotator, and returns an Outcome."""
