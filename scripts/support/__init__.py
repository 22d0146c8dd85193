"""Code that the scripts share: process launchers, dataset loaders, metrics and baselines."""
