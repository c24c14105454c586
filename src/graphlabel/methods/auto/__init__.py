"""`auto`, the default method: a linear model on graph-smoothed vectors. See docs/method.md."""
