"""Trained models run on one input at a time, against the runtimes that are made for that."""
