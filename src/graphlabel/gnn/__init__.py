"""Passing values along a graph's links."""
