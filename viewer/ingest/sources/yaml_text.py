"""YAML from a stranger, as JSON."""

import yaml

from viewer.ingest.encodings.json_text import to_json
from viewer.ingest.limits import DEEPEST_DOCUMENT, LONGEST_LINE


def as_json(text: str) -> str:
    """One line, or "" if the text is not one mapping or list."""
    try:
        document = yaml.load(text, _Loader) if len(text) < LONGEST_LINE and _is_bounded(text) else None
    except (yaml.YAMLError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return ""
    return to_json(document) if isinstance(document, dict | list) else ""


def _is_bounded(text: str) -> bool:
    """No export has aliases or deep nesting, and either can make a small document endless."""
    depth = 0
    for event in yaml.parse(text, _Loader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > DEEPEST_DOCUMENT or isinstance(event, yaml.AliasEvent):
            return False
    return True


class _Loader(yaml.CSafeLoader):
    """Leaves times as the text that they are."""


_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)
