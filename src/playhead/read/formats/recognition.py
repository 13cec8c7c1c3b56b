"""For formats that are told by their content."""

from playhead.read.files import DataFile


def placed(_file: DataFile) -> list[str]:
    """The `topics` of messages that name none: they are in the stream that their place gives."""
    return [""]
