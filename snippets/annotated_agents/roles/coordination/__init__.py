"""Groups of agents, and how their members negotiate and vote."""
