"""Passing values along a graph's links: propagation, layers and their losses."""
