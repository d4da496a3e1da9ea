"""Flags that several commands share."""

from pathlib import Path

import click

existing_file = click.Path(exists=True, dir_okay=False, path_type=Path)

home_option = click.option(
    "--home",
    "home_path",
    type=click.Path(file_okay=False, path_type=Path),
    envvar="EXPANDER_HOME",
    show_envvar=True,
    default="expander-home",
    show_default=True,
    help="The folder that holds the settings, mirror, index and models.",
)
json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON object on standard output."
)
seed_option = click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    help="The same seed gives the same result.  [default: 0]",
)
workers_option = click.option(
    "--workers",
    type=click.IntRange(min=1),
    help="Cores to use; the result does not depend on it.  [default: all]",
)
dask_option = click.option(
    "--dask", metavar="ADDRESS", help="Spread the work over the Dask cluster at this address."
)
model_option = click.option(
    "--model", "version", metavar="VERSION", help="Use this version.  [default: the serving one]"
)
all_words_option = click.option(
    "--all-words", is_flag=True, help="Require every word, as `operator: and` does."
)
