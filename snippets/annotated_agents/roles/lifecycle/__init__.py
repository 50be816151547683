"""Starting and stopping an agent, and the events that it publishes while it runs."""
