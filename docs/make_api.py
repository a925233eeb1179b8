"""Writes docs/api.md from the docstrings. `make api` runs it, and a test holds the page current."""

import inspect
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import lda_fast
import lda_fast.plot
import lda_fast.sklearn
from lda_fast._core.model import Model

PAGE = Path(__file__).with_name("api.md")
INTRODUCTION = """# API reference

Made from the docstrings by `make api`. There are n rows, d features and k classes.
[The mathematics](mathematics.md) has the definitions."""
MODULES = lda_fast, lda_fast.plot, lda_fast.sklearn
PUBLIC = [getattr(lda_fast, name) for name in sorted(lda_fast.__all__)]
MODELS = tuple(each for each in PUBLIC if isinstance(each, type) and issubclass(each, Model))


def entries(section: str) -> str:
    """Parameters, attributes or results, as a list."""
    lines = []
    for head, explanation in re.findall(r"^(\S.*)\n?((?:    .*\n?)*)", section, re.MULTILINE):
        name, _, kind = head.partition(" : ")
        entry = f"`{name}` ({kind})" if kind else name
        lines.append(f"- {entry}: {' '.join(explanation.split())}".removesuffix(": "))
    return "\n".join(lines)


def examples(section: str) -> str:
    """Code in fences, and any sentences between as they are."""
    return "\n\n".join(
        f"```pycon\n{paragraph}\n```" if paragraph.startswith(">>>") else paragraph
        for paragraph in section.strip().split("\n\n")
    )


def markdown(documented: Any) -> str:
    docstring = (inspect.getdoc(documented) or "").replace("``", "`")
    text, *sections = re.split(r"\n(\w[\w ]*)\n-{3,}\n", docstring)
    parts = [text.strip()]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        parts += [f"{title}:", examples(body) if title == "Examples" else entries(body)]
    return "\n\n".join(parts)


def call(name: str, function: Any) -> str:
    bare = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    return re.sub(r"<class '(.*?)'>", r"\1", f"`{name}{inspect.Signature(bare)}`")


def is_ours(member: Any) -> bool:
    source = member.fget if isinstance(member, property) else member
    module = getattr(source, "__module__", None) or ""
    return callable(source) and module.startswith("lda_fast") and bool(member.__doc__)


def public(owner: Any) -> dict[str, Any]:
    """The documented methods and properties of a class."""
    found = {name: getattr(owner, name, None) for name in dir(owner) if not name.startswith("_")}
    return {name: member for name, member in found.items() if is_ours(member)}


def members(found: dict[str, Any]) -> Iterator[str]:
    attributes = [name for name, member in found.items() if isinstance(member, property)]
    if attributes:
        rows = [f"| `{name}` | {' '.join(markdown(found[name]).split())} |" for name in attributes]
        yield "\n".join(["| attribute | |", "|---|---|", *rows])
    for name, member in found.items():
        if name not in attributes:
            yield f"### {call(name, member)}\n\n{markdown(member)}"


def introduce(title: str, item: Any, signed: bool) -> str:
    signature = f"{call(item.__name__, item)}\n\n" if signed else ""
    return f"## {title}\n\n{signature}{markdown(item)}"


def models() -> Iterator[str]:
    """Each model with what is its own, and then what several share."""
    by_owners: dict[tuple[type, ...], dict[str, Any]] = defaultdict(dict)
    for model in MODELS:
        for name, member in public(model).items():
            owners = tuple(other for other in MODELS if getattr(other, name, None) == member)
            by_owners[owners][name] = member
    for model in MODELS:
        yield introduce(model.__name__, model, signed=True)
        yield from members(by_owners.pop((model,)))
    for owners in sorted(by_owners, key=len, reverse=True):
        names = " and ".join(owner.__name__ for owner in owners)
        yield f"## On {'every model' if owners == MODELS else names}"
        yield from members(dict(sorted(by_owners[owners].items())))


def other_names() -> Iterator[str]:
    for module in MODULES:
        for name in module.__all__:
            item = getattr(module, name)
            if item in MODELS:
                continue
            title = name if module is lda_fast else f"{module.__name__}.{name}"
            # The rest are results, errors, or classes whose signatures are those of their parents.
            yield introduce(title, item, inspect.isfunction(item) or item is lda_fast.Scatter)
            if module is lda_fast:
                yield from members(public(item))


def page() -> str:
    return "\n\n".join([INTRODUCTION, *models(), *other_names()]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
