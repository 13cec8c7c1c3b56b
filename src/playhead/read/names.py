"""What a file's name and folders tell: whether it is data, and of which stream."""

import re
from functools import lru_cache

import msgspec

from playhead.read.files import COMPRESSIONS
from playhead.read.formats import EXTENSIONS
from playhead.read.storage import is_hidden

_YEAR, _MONTH, _DAY = r"(?:19|20)\d\d", r"(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
_CLOCK = r"[T_. -]?[0-2]\d(?:[-_.:h]?[0-5]\d){0,2}(?:[.,]?\d{3,9})?(?:Z|UTC|\+\d\d:?\d\d)?"
_DATE = (
    rf"(?<!\d)(?:(?:{_YEAR}[-_.]{_MONTH}[-_.]{_DAY}|{_YEAR}{_MONTH}{_DAY})(?:{_CLOCK})?"
    rf"|{_DAY}[-_.]{_DAY}[-_.]{_YEAR}|{_YEAR}-{_MONTH})(?!\d)"
)
_PART = r"(?<![a-z])(?:part|chunk)[-_. ]?\d+(?:[-_ ]?of[-_ ]?\d+)?|(?<!\d)\d+-of-\d+"
# A short number at the very end, after a date, counts that day's files.
_VARYING = re.compile(rf"[-_. ]*(?:{_DATE}(?:[-_.]\d{{1,5}}$)?|{_PART})", re.IGNORECASE)
_STARTS_WITH_TIME = re.compile(rf"{_DATE}|1\d{{9}}(?:\d{{3}})*(?!\d)")
_DATE_FOLDERS = re.compile(rf"{_YEAR}/{_MONTH}/(?:\d\d/)*")
_ROTATED = re.compile(r"(.+?\.[A-Za-z]+|[^.]+(?=\.))[-_.]\d[-_.:\dTZ]*")
_SPARK_PART = re.compile(r"part[-._]\d.*|data_\d+")
_WORDS = re.compile(r"[^\W\d]+(?:[- ][^\W\d]+)*[-_]?\d{0,2}")
# Event Hubs Capture and IoT Hub's routing: hub/partition/Y/M/D/h/m, and for Capture /s.
HUB_FILE = re.compile(
    r"(?:(?:.*/)?(?P<hub>[^/]+)/)??(?P<partition>\d{1,4})/"
    rf"(?P<time>{_YEAR}/{_MONTH}/{_DAY}/[0-2]\d/[0-5]\d(?:/[0-5]\d)?)\.(?:avro|json)",
    re.IGNORECASE,
)
_NO_DATA = {
    "a marker": r"_success|_done|_(common_)?metadata|thumbs\.db|"
    r"desktop\.ini|.*_\$folder\$|.*\.(crc|md5|sha1|sha256)|(md5|sha\d+)sums",
    "Playhead's own": r".*\.rejects\.ndjson|(.*\.)?checkpoint\.json",
    "a document": r"(readme|licen[cs]e|copying|notice|changelog)([-_][a-z0-9]+)?(\.txt)?|"
    r".*\.(md|markdown|rst|html?|pdf|docx?|pptx?)",
    "a picture": r".*\.(png|jpe?g|gif|svg|webp|bmp|ico|tiff?)",
    "a script": r"makefile|dockerfile|requirements\.txt|"
    r".*\.(pyc?|ipynb|r|sh|ps1|bat|cmd|js|sql|kql)",
}
_KINDS = list(_NO_DATA)
_ANY_KIND = re.compile("|".join(f"(?P<k{n}>{it})" for n, it in enumerate(_NO_DATA.values())))
_RELEASE_EXTENSIONS = (
    *(".ndjson", ".jsonl", ".ldjson", ".jsonlines", ".geojsonl", ".json", ".geojson"),
    *(".csv", ".tsv", ".tab", ".parquet", ".pq"),
)


class FileName(msgspec.Struct, frozen=True):
    """`ids/eve.json.2.gz` has the folders `ids/`, the stem `eve` and the extension `.json`."""

    folders: str
    stem: str
    extension: str
    rotation: str
    is_packed: bool

    @staticmethod
    @lru_cache(maxsize=2**15)  # each step of a load asks again
    def of(name: str) -> "FileName":
        folders, slash, base = name.rpartition("/")
        unpacked, ending = _split(base)
        if ending in EXTENSIONS:
            return FileName(folders + slash, unpacked, ending, "", False)
        base = unpacked if ending in COMPRESSIONS else base
        rotated = _split(base)[1] not in EXTENSIONS and _ROTATED.fullmatch(base)
        live = rotated[1] if rotated else base
        return FileName(folders + slash, *_split(live), base[len(live) :], ending in COMPRESSIONS)

    @property
    def is_part(self) -> bool:
        """Whether it is one of the files that Spark and its kin write for a table."""
        return "=" in self.folders or bool(_SPARK_PART.fullmatch(self.stem))

    def stream(self, scenario: str) -> str:
        """The first folder's name or else the file's, without dates and part numbers."""
        folders = _DATE_FOLDERS.sub("", self.folders).split("/")
        if name := next(filter(None, (undated(it) for it in folders if "=" not in it)), ""):
            return name
        name = "" if self.is_part else undated(self.stem)
        # Below a date, a name that is no plain word was made up for that one file.
        return name if name and (not self.folders or _WORDS.fullmatch(name)) else scenario

    def release_stream(self, scenario: str) -> str:
        """The stream that release 0.1 gave the file, if it read it. Event ids are made from it."""
        if self.rotation or self.extension not in _RELEASE_EXTENSIONS:
            return ""
        folder = next((it for it in self.folders.split("/") if "=" not in it), "")
        return folder or (scenario if self.is_part else self.stem)


def _split(base: str) -> tuple[str, str]:
    stem, _, extension = base.rpartition(".")
    return (stem, f".{extension.lower()}") if stem and extension else (base, "")


def undated(name: str) -> str:
    """A name without its dates and part numbers."""
    plain = _VARYING.sub("", name)
    return name if plain == name else plain.strip("-_. ")


def starts_with_time(name: str) -> bool:
    """Whether a name begins with a date or an epoch number."""
    return bool(_STARTS_WITH_TIME.match(name))


def no_data(name: str) -> tuple[str, str] | None:
    """For a file that is plainly no data: it, or the hidden folder that holds it, and why."""
    parts = name.split("/")
    for depth, part in enumerate(parts, 1):
        if is_hidden(part):
            return "/".join(parts[:depth]) + "/" * (depth < len(parts)), "hidden"
    found = _ANY_KIND.fullmatch(parts[-1].lower())
    return (name, _KINDS[int(found.lastgroup[1:])]) if found and found.lastgroup else None
