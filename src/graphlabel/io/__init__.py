"""Reading users' files as tables, graphs and classes, and exporting runs."""
