"""Finds a real search engine for the integration tests."""

import os
import shutil
import subprocess
from contextlib import contextmanager

from tests.support.needs import lacking
from tests.support.opensearch import OpenSearch

ELASTICSEARCH_VERSION = os.environ.get("EXPANDER_TEST_ELASTICSEARCH", "9.1.5")


@contextmanager
def running_engine(opensearch_java_options=""):
    """Yield the URL of the named server, else of a container, else of conda-forge's OpenSearch."""
    if url := os.environ.get("EXPANDER_TEST_URL"):
        yield url.rstrip("/")
    elif _docker_runs():
        with _elasticsearch_container() as container:
            yield f"http://{container.get_container_host_ip()}:{container.get_exposed_port(9200)}"
    elif shutil.which("micromamba"):
        with OpenSearch(opensearch_java_options) as server:
            yield server.url
    else:
        lacking("no search engine: set EXPANDER_TEST_URL, start Docker or install micromamba")


def _docker_runs():
    if not shutil.which("docker"):
        return False
    return subprocess.run(["docker", "info"], capture_output=True).returncode == 0


def _elasticsearch_container():
    from testcontainers.community.elasticsearch import ElasticSearchContainer

    return (
        ElasticSearchContainer(f"elasticsearch:{ELASTICSEARCH_VERSION}")
        .with_env("discovery.type", "single-node")
        .with_env("cluster.routing.allocation.disk.threshold_enabled", "false")
        .with_env("ES_JAVA_OPTS", "-Xms1g -Xmx1g")
    )
