import pytest


@pytest.fixture(scope="module")
def write_feed(tmp_path_factory):
    """A function that writes text or bytes to a file and returns its path. Module-scoped for Hypothesis."""
    path = tmp_path_factory.mktemp("feeds") / "feed.csv"

    def write_content(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_content
