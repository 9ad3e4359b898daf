"""TRANSITIONAL: delete this module, and import these names from where they are below."""

from __future__ import annotations

from mmkit.tables.dates import season_in
from mmkit.tables.reader import SCOPE_COLUMNS, date_in_name, genders_of, seasons_of

__all__ = ["SCOPE_COLUMNS", "date_in_name", "genders_of", "season_in", "seasons_of"]
