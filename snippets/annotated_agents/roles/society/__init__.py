"""An agent's life, its events, and its dealings with other agents."""
