"""`python -m vktune.run train.py` runs a program that was written for CUDA on "vk"."""
