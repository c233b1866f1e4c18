"""Says what a value must be."""

from collections.abc import Sequence

from healthd.layouts.key_tables.rules import Form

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


def must_be(forms: Sequence[Form], found: str = "") -> str:
    """`found` is the kind of the value, if that is what is wrong with it."""
    named = [_described(form) for form in forms if form.kind != "null"] or ["null"]
    expected = ", or ".join(dict.fromkeys(named))
    if found == "number" and any(form.kind == "integer" for form in forms):
        return f"must be {expected}, with no decimal point"
    return f"must be {expected}, not {_FOUND[found]}" if found else f"must be {expected}"


def _described(form: Form) -> str:
    if form.choices:
        return ("one of " if len(form.choices) > 2 else "") + either([f'"{choice}"' for choice in form.choices])
    name = form.called or _CALLED[form.kind]
    if form.low is None and form.high is None:
        return name
    if form.kind in ("text", "list") and (form.low, form.high) == (1, None):
        return f"{name} that is not empty"
    unit = {"text": " characters", "list": " items"}.get(form.kind, "")
    if form.low is not None and form.high is not None:
        return f"{name} {'of' if unit else 'from'} {form.low:.15g} to {form.high:.15g}{unit}"
    return (
        f"{name} of at least {form.low:.15g}{unit}"
        if form.high is None
        else f"{name} of at most {form.high:.15g}{unit}"
    )
