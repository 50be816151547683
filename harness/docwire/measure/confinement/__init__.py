"""Keep a measurement from changing anything of the user's.

A knock-out runs code that nobody wrote, such as a call without its `dry_run=True`. So each worker
runs in a copy of the project, and the kernel refuses it everything else. An audit hook says what
was refused, and covers what the kernel lets through.
"""
