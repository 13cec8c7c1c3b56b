"""Lines and columns for the terminal. Text is never read as markup, nor obeyed as an escape."""

from collections.abc import Collection, Iterable, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from playhead.core.text import one_line


class Page:
    """Rich's own tables would cut long names short, and take seconds over a thousand rows."""

    def __init__(self) -> None:
        self._text = Text()

    def line(self, *parts: str | tuple[str, str]) -> None:
        """Each part is a text, or a text and its style."""
        for part in parts:
            text, style = (part, None) if isinstance(part, str) else part
            self._text.append(one_line(text), style)
        self._text.append("\n")

    def table(
        self,
        header: Sequence[str],
        rows: Iterable[Sequence[str]],
        *,
        numbers: Collection[int] = (),
        bars: Collection[int] = (),
    ) -> None:
        """Columns of `numbers` are aligned to the right, and those of `bars` coloured."""
        cells = [list(map(one_line, row)) for row in (header, *rows)]
        widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
        for row in cells:
            parts = []
            for number, (cell, width) in enumerate(zip(row, widths, strict=True)):
                room, is_last = " " * (width - cell_len(cell)), number == len(widths) - 1
                cell = room + cell if number in numbers else cell + room * (not is_last)
                style = "bold" if row is cells[0] else "cyan" * (number in bars)
                parts.append(("  " * bool(number) + cell, style))
            self.line(*parts)

    def __str__(self) -> str:
        """In colour if stdout is a terminal."""
        console = Console(soft_wrap=True)
        with console.capture() as capture:
            console.print(self._text, end="")
        return capture.get().removesuffix("\n")
