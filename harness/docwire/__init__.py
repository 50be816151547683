"""Run the contracts in a project's docs, and measure which documented options have an effect.

The interface is the `docwire` command, the pytest plugin and the Markdown extension. The modules
of this package are internal.
"""

__all__: list[str] = []
