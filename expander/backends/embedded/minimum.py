"""What ``minimum_should_match`` means: 2, -1, "75%", "-25%" or conditions such as "3<90%"."""

import re

from expander.backends.embedded.refusals import RequestError


def required_clauses(minimum: int | str | None, optional: int) -> int:
    """How many of some optional clauses must match. As in the engine, it may be more than all."""
    if minimum is None:
        return 0
    try:
        return _required(str(minimum).strip(), optional)
    except ValueError as error:
        raise RequestError(f"[minimum_should_match] cannot be [{minimum}].") from error


def _required(minimum: str, optional: int) -> int:
    if "<" in minimum:
        required = optional
        for condition in re.sub(r"\s*<\s*", "<", minimum).split():
            bound, rule = condition.split("<")
            if optional <= int(bound):
                break
            required = _required(rule, optional)
        return required
    amount = optional * int(minimum[:-1]) / 100 if minimum.endswith("%") else int(minimum)
    return max(optional + int(amount), 0) if amount < 0 else int(amount)
