"""Each test has a store of its own."""

import pytest

from bucket_counts import FIVE, write_files
from mock_s3 import Store


@pytest.fixture
def store():
    with Store() as store:
        yield store


@pytest.fixture
def five(store):
    """The store, with five objects under day/. The digits of a count of lines tell which were counted."""
    store.fill(FIVE, "day/")
    return store


@pytest.fixture
def mirror(store, tmp_path):
    """Puts the same contents under day/ in the store and in a folder, which it returns."""

    def put(contents):
        store.fill(contents, "day/")
        write_files(tmp_path / "day", contents)
        return tmp_path / "day"

    return put
