"""`mode` names something for the SDK to do. `js/reducer/plugin.js` does the same."""

from itertools import islice

from millrace import To, reducer


@reducer(outputs={"notes": ("any", "text")}, stateless=True)
def probe(key, values, *, mode: str):
    if mode == "copy":
        yield from ((key, value) for value in values)
    elif mode == "tags":
        yield from (To("notes", entry.key, f"{entry.tag} {entry.value}") for entry in values.entries())
    elif mode == "second":
        next(values)
        yield from ((key, value) for value in islice(values, 1))
    elif sum(values) > 2:
        raise ValueError("too many")
