"""Reproductions of experiments and baselines from the papers that the models build on."""
