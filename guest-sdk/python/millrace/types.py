"""Types, as job files spell them."""

import re
from dataclasses import dataclass, replace

# In the order of the WIT's `kind`.
KINDS = (
    *("null", "bool", "i32", "i64", "f32", "f64", "text", "bytes", "date", "timestamp", "local-timestamp"),
    *("decimal", "tuple", "row", "list", "map", "optional", "one-of"),
)
_CHILDREN = {"list": 1, "optional": 1, "map": 2}
_NESTED = ("tuple", "row", "one-of", *_CHILDREN)


@dataclass(frozen=True)
class Type:
    kind: str
    children: tuple["Type", ...] = ()
    name: str = ""
    java_class: str = ""
    precision: int = 0
    scale: int = 0

    def __str__(self) -> str:
        if self.children:
            parts = (f"{child.name}: {child}" if self.kind == "row" else str(child) for child in self.children)
            return f"{self.kind}<{', '.join(parts)}>"
        if self.kind == "decimal":
            return f"decimal({self.precision}, {self.scale})"
        return f"{self.kind}({self.scale})" if self.kind.endswith("timestamp") else self.kind

    def seen_as(self, wanted: "Type") -> "Type | None":
        """This type as a plugin that takes `wanted` reads it, or None if that cannot.

        Text and bytes stand for each other, and a row may have fields that are not asked for.
        """
        if wanted.kind == "any":
            return self
        if {self.kind, wanted.kind} <= {"text", "bytes"}:
            return replace(self, kind=wanted.kind)
        if wanted.kind == "optional" and self.kind != "optional":
            return self.seen_as(wanted.children[0])
        if (self.kind, self.precision, self.scale) != (wanted.kind, wanted.precision, wanted.scale):
            return None
        asked = wanted.children
        if self.kind == "row":
            fields = {field.name: field for field in asked}
            asked = tuple(fields.pop(child.name, Type("any")) for child in self.children)
            if fields:
                return None
        children = tuple(filter(None, map(Type.seen_as, self.children, asked)))
        return replace(self, children=children) if len(children) == len(asked) == len(self.children) else None


def parse(text: str) -> Type:
    """Reads a type such as `row<at: timestamp(3), tags: list<text>>`."""
    tokens = [token.strip() for token in reversed(re.split(r"(\([^)]*\)|[<>,:])", text)) if token.strip()]

    def eat(sign: str) -> bool:
        return tokens[-1:] == [sign] and bool(tokens.pop())

    def one(named: bool) -> Type:
        name = tokens.pop() if named else ""
        if named and not eat(":"):
            raise ValueError(f"the field `{name}` has no type")
        kind = tokens.pop()
        if kind not in (*KINDS, "any"):
            raise ValueError(f"there is no `{kind}`; the types are {', '.join(KINDS)}")
        if kind in _NESTED:
            children: list[Type] = []
            while eat("," if children else "<"):
                children.append(one(kind == "row"))
            if not eat(">") or len(children) != _CHILDREN.get(kind, len(children)):
                raise ValueError(f"the `<...>` of {kind} is wrong")
            return Type(kind, tuple(children), name)
        takes_detail = kind in ("bytes", "decimal", "timestamp", "local-timestamp")
        detail = tokens.pop()[1:-1].strip() if takes_detail and tokens and tokens[-1][0] == "(" else ""
        if kind == "decimal":
            precision, scale = map(int, detail.split(","))
            return Type(kind, name=name, precision=precision, scale=scale)
        if kind.endswith("timestamp"):
            return Type(kind, name=name, scale=int(detail or 6))
        return Type(kind, name=name, java_class=detail)

    try:
        parsed = one(named=False)
        if tokens:
            raise ValueError(f"`{tokens[-1]}` is left over")
    except (ValueError, IndexError) as why:
        raise ValueError(f"`{text}` is not a type: {'it ends early' if isinstance(why, IndexError) else why}") from None
    return parsed
