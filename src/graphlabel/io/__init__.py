"""Files to tables, graphs and classes."""
