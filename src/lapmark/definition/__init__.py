"""What the user declared: benchmarks, their options and their instances."""
