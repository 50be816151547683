"""The pipeline of stages that every call of an action or a tool passes through."""
