"""What streams and fields are called in a KQL database."""

import hashlib
from collections.abc import Collection

# Playhead's own table, views and functions begin so, and therefore no stream's table does.
OWN_PREFIX = "playhead_"
# Kusto allows 1,024 characters. The rest is room for prefixes and suffixes.
_LONGEST = 900


def table_name(stream: str) -> str:
    """The stream's own name wherever Kusto allows it. It depends on no other stream."""
    if _is_allowed(stream) and not stream.startswith(OWN_PREFIX):
        return stream
    name = _hashed(stream)
    return f"_{name}" if name.startswith(OWN_PREFIX) else name


def mapping_name(stream: str) -> str:
    return f"{table_name(stream)}_mapping"


def column_names(fields: Collection[str]) -> dict[str, str]:
    """Each field's own name wherever Kusto allows it, and else a like one that is still free."""
    names = {field: field for field in fields if _is_allowed(field)}
    taken = set(names)
    for field in fields:
        if field not in names:
            name = "_".join(_words(field))
            name = name if name and name not in taken else _hashed(field)
            while name in taken:
                name += "_2"
            names[field] = name
            taken.add(name)
    return names


def _is_allowed(name: str) -> bool:
    return (
        0 < len(name) <= _LONGEST
        and all(_is_letter_or_digit(character) or character in "_ .-" for character in name)
        and name == name.strip()
        and "__" not in (name[:2], name[-2:])
    )


def _hashed(name: str) -> str:
    """What can be kept of the name, and a hash that tells it from all that look like it."""
    digest = hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()[:8]
    return "_".join([*_words(name), digest])


def _words(name: str) -> list[str]:
    return "".join(it if _is_letter_or_digit(it) else " " for it in name[:100]).split()


def _is_letter_or_digit(character: str) -> bool:
    # Kusto counts in UTF-16 units, to which half of a rarer letter is no letter.
    return (character.isalpha() or character.isdecimal()) and character <= "\uffff"
