"""Keep a contract's git commands out of the repository whose hook is running docwire."""

import os

# What `git rev-parse --local-env-vars` lists, except the GIT_CONFIG_COUNT that users set for
# themselves, and the two more that a server's hooks receive.
_REPOSITORY_VARIABLES = (
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_CONFIG_PARAMETERS",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_INTERNAL_SUPER_PREFIX",
    "GIT_NAMESPACE",
    "GIT_NO_REPLACE_OBJECTS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
)


def remove_repository_variables() -> dict[str, str]:
    """Remove the environment variables that tie git to one repository, and return them."""
    return {name: os.environ.pop(name) for name in _REPOSITORY_VARIABLES if name in os.environ}
