"""The Python standard library as a graph to label."""
