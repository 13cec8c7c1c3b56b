"""What the guides to shaping show is what happens."""

import json
import re
import shlex
import shutil
from pathlib import Path

from playhead.read.scenarios import BUNDLED

GUIDES = Path(__file__).parents[2] / "docs" / "guides"


def block(page, language):
    text = (GUIDES / page).read_text(encoding="utf-8")
    return re.search(rf"```{language}\n(.*?)```", text, re.DOTALL)[1]


def test_the_staging_settings_leave_a_ships_number_in_no_stream(playhead, tmp_path):
    folder = shutil.copytree(BUNDLED / "01-ais-dark-near-cable", tmp_path / "mine")
    recorded = playhead("replay", "--scenario", folder, "--stream", "ais").stdout
    numbers = {json.loads(line)["mmsi"] for line in recorded.splitlines()}
    (folder / "scenario.yaml").write_text(block("staging-data.md", "yaml"))
    done = playhead(
        "replay", "--scenario", folder, env={"PLAYHEAD_MASK_KEY": "a key for the guide"}
    )
    assert '"_stream":"coastal_radar"' in done.stdout
    assert [it for it in numbers if re.search(rf"\b{it}\b", done.stdout)] == []


def test_the_faults_for_a_stream_processor_are_those_shown(playhead, tmp_path):
    playhead(*shlex.split(block("stream-processor.md", "sh").replace("\\\n", ""))[1:])
    assert (tmp_path / "disturbed.ndjson").read_text() == block("stream-processor.md", "json")
