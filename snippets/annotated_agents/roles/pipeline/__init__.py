"""What an annotation binds to. It imports no annotation, and never the agent."""
