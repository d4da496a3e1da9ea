"""``expander study``: rerun a paper's experiment on a collection."""

import click

from expander.cli.study_boolean import boolean
from expander.cli.study_clusters import clusters


@click.group(commands=[boolean, clusters])
def study() -> None:
    """Rerun a paper's experiment on this collection."""
