"""The page that shows a run, and the server behind it in review."""
