"""Flags that the two commands which fill a home share."""

import click

from expander.cli.options import existing_file
from expander.cli.output import warn

ca_certs_option = click.option(
    "--ca-certs", type=existing_file, help="Trust this certificate authority (PEM) for the engine."
)
stop_words_option = click.option(
    "--stop-words", type=existing_file, help="Use this list in place of the built-in stop words."
)


def warn_of_login(url: str | None) -> None:
    if url and "@" in url:
        warn(
            "The login in the URL was used for this run and is not stored. For later commands, "
            "set EXPANDER_ES_USERNAME and EXPANDER_ES_PASSWORD."
        )
