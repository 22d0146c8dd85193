"""Training, evaluation and benchmark scripts. Run each with `python -m`."""
