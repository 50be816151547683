"""Channels, by which people reach an agent."""
