"""Traces, metrics, the audit log and scores."""
