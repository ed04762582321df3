import os

import pytest


def need(found, what):
    """Skips a test that needs what this machine lacks, and fails it when CI=true."""
    if not found:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}")
    return found
