"""FlexAttention on the device. docs/attention.md describes the modules."""
