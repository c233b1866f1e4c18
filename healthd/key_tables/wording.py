"""Says what a value must be."""

from collections.abc import Sequence

from healthd.key_tables.rules import Form

_CALLED = {
    "text": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "list": "a list",
    "table": "a table of keys",
    "null": "null",
    "date": "a date",
}
_FOUND = _CALLED | {"integer": "a number", "boolean": "a boolean"}


def either(words: Sequence[str]) -> str:
    return words[0] if len(words) == 1 else f"{', '.join(words[:-1])} or {words[-1]}"


def must_be(forms: Sequence[Form], found: str) -> str:
    """`found` is the kind of the value, which is named if it is what is wrong."""
    named = [form for form in forms if not form.is_tolerated]
    kinds, options = {form.kind for form in named}, list(dict.fromkeys(map(_described, named)))
    expected = (", or " if any(" or " in option for option in options) else " or ").join(options)
    if found in kinds or (found == "integer" and "number" in kinds):
        return f"must be {expected}"
    if found == "number" and "integer" in kinds:
        return f"must be {expected}, with no decimal point"
    return f"must be {expected}, not {_FOUND[found]}"


def _described(form: Form) -> str:
    if form.choices:
        return ("one of " if len(form.choices) > 2 else "") + either([f'"{choice}"' for choice in form.choices])
    if form.key_of:
        return f"a name defined under {form.key_of}"
    name = form.called or _CALLED[form.kind]
    if form.low is None:
        return name
    if form.kind not in ("integer", "number"):
        return f"{name} that is not empty"
    if form.high is not None:
        return f"{name} from {form.low:.15g} to {form.high:.15g}"
    return f"{name} {'above' if form.excludes_low else 'of at least'} {form.low:.15g}"
