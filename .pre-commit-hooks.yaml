- id: docwire
  name: docwire
  description: Run the documentation contracts that have changed, and check the status catalog
  entry: docwire check --changed
  # Contracts import the project's own library, so they need its environment.
  language: system
  pass_filenames: false
  always_run: true
