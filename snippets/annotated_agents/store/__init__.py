"""What outlives a call: conversations, their turns, and the table of calls."""
