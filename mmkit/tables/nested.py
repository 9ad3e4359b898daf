"""JSON as a table: a row for each record, however deeply the records are wrapped or nested."""

from __future__ import annotations

import json
from collections.abc import Collection
from typing import Any

import pandas as pd

from mmkit.errors import MmkitError
from mmkit.tables.files import MAX_BYTES, MEGABYTE
from mmkit.tables.headers import plain

MAX_DEPTH = 20  # lists and objects within one another; a bookmaker's prices lie nine deep


def json_table(file: str, text: str, wanted: Collection[str]) -> pd.DataFrame:
    """The records, with a column for each key. `wanted` are the plain headings that are sought.

    A list of records within a record is opened if it holds some of those that are still lacking.
    Each inner record is then a row, and repeats the values of the records around it.
    """
    content = _parsed(file, text)
    is_wrapped = isinstance(content, dict)
    records = [_unwrapped(content)] if is_wrapped else content
    if not isinstance(records, list) or not all(isinstance(each, dict) for each in records):
        raise _not_records(file)

    table = pd.json_normalize(records)
    outer = "file" if is_wrapped else "record"
    while inner := _list_to_open(table, wanted, is_wrapper=outer == "file"):
        table = _opened(file, table, inner, outer)
        outer = inner
    return table


def _parsed(file: str, text: str) -> Any:
    too_deep = MmkitError(f"{file} is nested more than the limit of {MAX_DEPTH} deep.")
    try:
        content = json.loads(text)
    except RecursionError as error:
        raise too_deep from error
    except ValueError as error:
        raise _not_records(file) from error

    level = [content]
    for _ in range(MAX_DEPTH + 1):
        level = [inner for item in level for inner in _children(item)]
    if level:
        raise too_deep
    return content


def _not_records(file: str) -> MmkitError:
    return MmkitError(f"{file} is not a JSON list of records, one for each row.")


def _children(item: Any) -> list[Any]:
    if isinstance(item, dict):
        return list(item.values())
    return item if isinstance(item, list) else []


def _unwrapped(record: dict[str, Any]) -> dict[str, Any]:
    """Without any object that only wraps the records, as "data" does in {"data": {...}}."""
    if any(map(_is_records, record.values())):
        return record
    for key, value in record.items():
        inner = _unwrapped(value) if isinstance(value, dict) else {}
        if any(map(_is_records, inner.values())):
            return {name: own for name, own in record.items() if name != key} | inner
    return record


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and len(value) > 0 and isinstance(value[0], dict)


def _list_to_open(table: pd.DataFrame, wanted: Collection[str], is_wrapper: bool) -> str | None:
    """The column of lists that has the most of what is lacking. A wrapper's is always opened."""
    lacking = set(wanted) - set(map(plain, table.columns))
    gains = {}
    for column in map(str, table.columns[table.dtypes == "object"]):
        lists = [cell for cell in table[column] if _is_records(cell)]
        if lists:
            gains[column] = len(lacking & _keys_within(lists))

    best = max(gains, key=lambda column: gains[column], default=None)
    return best if best and (gains[best] or is_wrapper) else None


def _keys_within(items: list[Any]) -> set[str]:
    keys: set[str] = set()
    while items:
        keys.update(key for item in items if isinstance(item, dict) for key in item)
        items = [inner for item in items for inner in _children(item)]
    return set(map(plain, keys))


def _opened(file: str, table: pd.DataFrame, column: str, outer: str) -> pd.DataFrame:
    """A row for each record in a column's lists. An `outer` key gives way to an inner one."""
    # Other lists would only be repeated in every row.
    is_list = table.map(_is_records).any()
    around = table.loc[:, ~is_list]
    cells = table[column].explode()

    row_sizes = around.map(lambda cell: len(str(cell))).sum(axis=1)
    if row_sizes[cells.index].sum() > MAX_BYTES:
        limit = MAX_BYTES // MEGABYTE
        raise MmkitError(f"As a table, {file} would hold more than the limit of {limit} MB.")

    inner = pd.json_normalize([cell if isinstance(cell, dict) else {} for cell in cells])
    around = around.loc[cells.index].reset_index(drop=True)
    clashes = {name: f"{outer}.{name}" for name in around.columns.intersection(inner.columns)}
    return pd.concat([around.rename(columns=clashes), inner], axis=1)
