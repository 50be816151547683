"""Run one contract and check its output, inside a pytest process."""
