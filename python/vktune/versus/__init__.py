"""Compares vktune with PyTorch: `python -m vktune.versus --help`."""
