"""The real chat server that `.ci/model-server` starts."""

import os

import pytest


@pytest.fixture(scope="session")
def live_url():
    return os.environ.get("HIVEKIT_TEST_BASE_URL") or pytest.skip(
        "needs a model server: start .ci/model-server PORT and set HIVEKIT_TEST_BASE_URL"
    )
