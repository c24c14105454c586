"""The baselines of AskGNN's paper."""
