"""What is decided from a whole stream, so that every reading of it gives the same events."""

from collections.abc import Mapping
from typing import Any, Literal, TypeAlias

import msgspec

from playhead.core.errors import BadInput

VERSION = 1

TypeName: TypeAlias = Literal["number", "text", "boolean", "json", "unused"]


class Cell(msgspec.Struct, frozen=True, array_like=True):
    """The beginning of a value, and where it stands. A folder's name has no line."""

    text: str
    line: int = 0
    file: str = ""
    among_semicolons: bool = False  # as spreadsheets write where the decimal mark is a comma

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


# What a survey finds: for each column, the first cell of each kind.
Evidence: TypeAlias = dict[str, dict[str, Cell]]


class ColumnType(msgspec.Struct, frozen=True, array_like=True):
    type: TypeName
    kinds: tuple[str, ...] = ()  # of the cells that it holds
    cell: Cell | None = None  # the one that decided. None if the column is empty, or `stated`
    stated: bool = False  # by `types` in scenario.yaml


class Decisions(msgspec.Struct, frozen=True):
    """`columns` are those that come as text: a CSV's, and the `column=value` folders."""

    columns: dict[str, ColumnType] = {}
    decimal_mark: Literal["point", "comma"] = "point"
    # Empty unless the stream has dates with the year last.
    day_order: str = ""  # or day_first, or month_first
    day_order_cell: Cell | None = None
    # Some times could be digits of a date or ticks, but others show that they are not.
    has_epoch_numbers: bool = False

    def stored(self) -> dict[str, Any]:
        """As plain JSON values. It holds no cell, so none of the data, and no place."""
        columns = {name: [it.type, *it.kinds] for name, it in sorted(self.columns.items())}
        return {
            "version": VERSION,
            "columns": columns,
            "decimal_mark": self.decimal_mark,
            "day_order": self.day_order,
            "has_epoch_numbers": self.has_epoch_numbers,
        }

    @classmethod
    def restored(cls, stored: Mapping[str, Any]) -> "Decisions":
        if stored["version"] > VERSION:
            raise BadInput("The column types were stored by a newer Playhead. Upgrade this one.")
        columns = {name: ColumnType(it[0], tuple(it[1:])) for name, it in stored["columns"].items()}
        return cls(
            columns,
            stored["decimal_mark"],
            stored["day_order"],
            has_epoch_numbers=stored["has_epoch_numbers"],
        )
