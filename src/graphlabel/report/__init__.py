"""The HTML page that shows a run, and the server behind it during a review."""
