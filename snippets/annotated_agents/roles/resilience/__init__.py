"""Surviving an action's failures. A refusal is not a failure, and passes through untouched."""
