"""The annotations that declare an agent, its roles and their actions."""
