"""`torch.compile(backend="vktune")`. docs/compile.md follows a function through these modules."""
