"""Python runs this at the start of every process that the tests spawn: conftest.py puts it on PYTHONPATH."""

import suite_guards

suite_guards.install()
