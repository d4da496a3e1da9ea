"""Flags that `learn` and `strategy` share."""

from pathlib import Path

import click

EXAMPLES_HELP = "Known relevant records: a list of ids, or any file that `index` reads; - is stdin."

examples_file = click.Path(exists=True, allow_dash=True, path_type=Path)
output_file = click.Path(dir_okay=False, writable=True, path_type=Path)

report_option = click.option(
    "--report",
    "report_path",
    type=output_file,
    help="Write a dated report in Markdown, from which the run can be repeated.",
)
