"""The sweep of single operators. `table` has the cases, `process` times one side, and `sweep` runs and pairs both."""
