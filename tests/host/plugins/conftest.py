import pytest

from tests.support.plugins import home  # noqa: F401


@pytest.fixture(autouse=True)
def _in_an_empty_home(home):  # noqa: F811
    """No test here sees another's plugins or their data."""
