"""The symbols and members that a library offers."""
