"""Text or given features to vectors."""
