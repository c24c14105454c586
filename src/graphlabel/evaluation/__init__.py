"""Comparing labels with the truth."""
