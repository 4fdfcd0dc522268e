"""Rules on the code's names that no linter holds."""

import ast
import json
from collections import Counter
from pathlib import Path

import pytest

from engine.storage._codec import STORED_KEYS

ROOT = Path(__file__).resolve().parents[1]


@pytest.fixture(scope="module")
def classes():
    trees = (ast.parse(path.read_bytes()) for folder in ("engine", "pages") for path in (ROOT / folder).rglob("*.py"))
    return [node for tree in trees for node in tree.body if isinstance(node, ast.ClassDef)]


def test_one_class_name_means_one_thing(classes):
    assert [name for name, count in Counter(node.name for node in classes).items() if count > 1] == []


def test_every_released_key_is_still_stored(classes):
    fields = {node.name: [line.target.id for line in node.body if isinstance(line, ast.AnnAssign)] for node in classes}
    for node in classes:
        fields[node.name] += [name for base in node.bases for name in fields.get(ast.unparse(base), [])]
    for name, released in json.loads((ROOT / "tests/storage/stored_keys.json").read_text(encoding="utf-8")).items():
        assert set(released) <= {STORED_KEYS.get(name, {}).get(field, field) for field in fields[name]}, name
