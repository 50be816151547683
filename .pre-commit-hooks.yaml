- id: docwire
  name: docwire
  description: Run the documentation contracts that have changed, and check the status catalog
  entry: docwire check --changed
  # Contracts import the project's own library, so they need its environment.
  language: system
  pass_filenames: false
  always_run: true

- id: docwire-audit
  name: docwire audit
  description: Find the options that a commit leaves unused or loses, from the source alone
  entry: docwire audit --since HEAD
  # The audit imports nothing, so pre-commit's own environment will do.
  language: python
  types: [python]
  pass_filenames: false
