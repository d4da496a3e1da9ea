"""Saves a strategy for the proxy, which adds it to searches that hold a given phrase."""

from expander.query.parser import parse
from expander.query.resolution import resolve
from expander.workflows.rules import change_rules
from expander.workflows.strategy.catalogue import Catalogue
from expander.workflows.strategy.notes import clause_warnings
from indexer.errors import UserError
from indexer.home import Home


def save_strategy(home: Home, phrase: str, text: str) -> str | None:
    """Return the version of the model that serves it, or None while no model is trained.

    Truncations and explosions are saved as what they stand for today.
    """
    query = resolve(parse(text), Catalogue(home))
    if too_large := next(clause_warnings(query), None):
        raise UserError(too_large)
    return change_rules(home, lambda rules: rules.bind(phrase, query)).version
