"""The steps of benchmarks/calibrate.py."""
