"""The flags of the table ``[clusters]``.

A command decorated with them takes one argument, ``cluster_flags``, keyed like that table.
"""

from collections.abc import Callable
from typing import Any, TypeVar, get_args

import click

from expander.core.settings import clusters

Command = TypeVar("Command", bound=Callable[..., Any])


def _one_of(literal: object) -> click.Choice[str]:
    return click.Choice(get_args(literal), case_sensitive=False)


def _numbers(text: str) -> list[float]:
    return [float(number) for number in text.replace(",", " ").split()]


_FLAGS: dict[str, tuple[Any, str]] = {
    "preset": (_one_of(clusters.Preset), "Clusters made for expansion, or as published."),
    "algorithm": (_one_of(clusters.Algorithm), "A MOEA, or the evolution strategy."),
    "mu": (int, "The strategy's parents, or a MOEA's population."),
    "lambda": (int, "The strategy's children in each generation."),
    "selection": (_one_of(clusters.Selection), "Whether the strategy's parents may survive."),
    "generations": (int, "How long a run lasts."),
    "start": (_one_of(clusters.Start), "Start at random, or from words that go together."),
    "crossover": (float, "The probability that a child has two parents."),
    "runs": (int, "Independent runs, whose clusters are merged."),
    "keywords": (_one_of(clusters.Keywords), "Paper: words of headings, or by tf-idf."),
    "fitness": (_one_of(clusters.Fitness), "Paper: sum the measures, or their logarithms."),
    "evenness": (_one_of(clusters.Evenness), "Paper: E in records, or over the mean size."),
    "weights": (_numbers, "Paper: the weights of A, B, C, D, E and G, as 1,1,1,1,1,1."),
    "phi": (float, "Paper: G favours phi x ln(records) clusters."),
    "z": (float, "Paper: the constant of F2, above 1."),
}


def some_cluster_options(*names: str) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for name in reversed(names):
            kind, text = _FLAGS[name]
            command = click.option(
                f"--{name}",
                type=kind,
                help=text,
                metavar="LIST" if kind is _numbers else None,
                expose_value=False,
                callback=_collect,
            )(command)
        return command

    return decorate


cluster_options = some_cluster_options(*_FLAGS)


def _collect(context: click.Context, flag: click.Parameter, value: object) -> None:
    context.params.setdefault("cluster_flags", {})[flag.name] = value
