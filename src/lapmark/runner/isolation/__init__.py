"""Measuring in worker processes, so that a crash, a dead GPU or a stuck body costs one row."""
