"""Does what an error suggests, as a user would."""

import pytest

from playhead.core.errors import BadInput, manifest_line
from tests.engine.support import payload, replay


def refusal(folder, **options):
    with pytest.raises(BadInput) as error:
        replay(folder, **options)
    return error.value


def followed(folder, *choices, **options):
    """The options that lead to a replay, and its payloads. `choices` pick among the hints."""
    choices = iter(choices)
    for _ in range(4):
        try:
            return options, [payload(event) for event in replay(folder, **options)]
        except BadInput as error:
            hints = [hint for hint in error.hints if hint.name != "on_bad_record"]
            assert hints, str(error)
            hint = hints[next(choices, 0)]
        if hint.in_manifest:
            (folder / "scenario.yaml").write_text(manifest_line(hint))
        else:
            options[hint.name] = hint.value
    raise AssertionError(f"the hints go round in circles: {options}")
