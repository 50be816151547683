"""The reasons to doubt a finding."""
