"""The baselines of LANO's Table 1: each is an objective for the shared trainer."""
