import pytest

from netwatch.cluster.local import local_cluster


@pytest.fixture(scope="session")
def cluster():
    with local_cluster(2) as started:
        yield started
