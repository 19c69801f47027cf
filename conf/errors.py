"""The one error that users are meant to see."""

import difflib
from collections.abc import Iterable


class InputError(Exception):
    """A mistake in a file, a setting or the set-up. The command line prints it and exits with status 2."""


def unknown_name(what: str, name: str, known: Iterable[str]) -> InputError:
    """An error for a misspelt name, with the nearest known one."""
    names = sorted(known)
    same_ending = [other for other in names if other.rpartition(".")[2] == name.rpartition(".")[2]]
    nearest = same_ending or difflib.get_close_matches(name, names, n=1, cutoff=0.5)
    hint = f"Did you mean '{nearest[0]}'?" if nearest else f"Choose from: {', '.join(names)}."
    return InputError(f"There is no {what} '{name}'. {hint}")
