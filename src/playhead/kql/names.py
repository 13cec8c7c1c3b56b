"""What streams and fields are called in a KQL database."""

import hashlib

# Playhead's own table, view and functions begin so, and therefore no stream's table does.
OWN_PREFIX = "playhead_"
# Kusto allows 1,024 characters. The rest is room for prefixes and suffixes.
_LONGEST = 900


def table_name(stream: str) -> str:
    """The stream's own name wherever Kusto allows it. Two streams never share a table."""
    return _stand_in(stream) if stream.startswith(OWN_PREFIX) else entity_name(stream)


def mapping_name(stream: str) -> str:
    return f"{table_name(stream)}_mapping"


def entity_name(name: str) -> str:
    is_allowed = (
        0 < len(name) <= _LONGEST
        and all(_is_letter_or_digit(character) or character in "_ .-" for character in name)
        and name == name.strip()
        and "__" not in (name[:2], name[-2:])
    )
    return name if is_allowed else _stand_in(name)


def _stand_in(name: str) -> str:
    """What can be kept of the name, and a hash that tells it from all that look like it."""
    kept = "".join(c if _is_letter_or_digit(c) else " " for c in name[:100]).split()
    digest = hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()[:8]
    readable = "_".join([*kept, digest])
    return f"_{readable}" if readable.startswith(OWN_PREFIX) else readable


def _is_letter_or_digit(character: str) -> bool:
    # Kusto counts in UTF-16 units, to which half of a rarer letter is no letter.
    return (character.isalpha() or character.isdecimal()) and character <= "\uffff"
