"""Which records a filter keeps."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from playhead.core import columns
from playhead.core.columns import Numbers
from playhead.core.options.conditions import parse_condition
from playhead.read.records import ReadSettings, Records


def matching(records: Records, settings: ReadSettings) -> Numbers:
    keep = np.ones(len(records.places), bool)
    for condition in map(parse_condition, settings.options.where):
        name, wanted = condition.field, condition.values
        # A whole number in a column of floats is spelled with ".0".
        spellings = pa.array([*wanted, *(f"{value}.0" for value in wanted)], columns.TEXT)
        keep &= columns.mask_of(pc.is_in(records.values(name).fill_null(""), spellings))
    return np.flatnonzero(keep)
