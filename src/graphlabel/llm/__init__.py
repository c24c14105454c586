"""Language models: a module for each back end."""
