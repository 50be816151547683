"""The base class of the role annotations, and the agent's settings that several of them write."""
