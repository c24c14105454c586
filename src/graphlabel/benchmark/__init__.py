"""Measuring methods on labelled graphs: protocols, resumable runs, and their table."""
