"""Looking things up among the classes that a program has defined."""

from collections.abc import Iterator


def subclasses(kind: type) -> Iterator[type]:
    """Direct and indirect."""
    direct: list[type] = type.__subclasses__(kind)
    for each in direct:
        yield each
        yield from subclasses(each)
