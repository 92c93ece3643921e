"""Stops a workspace of the first release: its flows/__init__.py imports this module, as nothing else does."""

import sys

print(
    "Error: This workspace's flows/ and tasks/ were made for an earlier tabchameleon. Run\n"
    "  chameleon init . --upgrade\n"
    "in the workspace. It keeps your settings, your results, and a copy of any file that you edited.",
    file=sys.stderr,
)
sys.exit(2)
