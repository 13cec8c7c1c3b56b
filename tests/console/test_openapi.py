import os
import subprocess
import sys

CHECKS = [
    *("not_a_server_error", "response_schema_conformance"),
    *("content_type_conformance", "status_code_conformance"),
]
# Most requests name things that exist, so that they reach the player. None may remove the play.
SETTINGS = """
[dictionaries]
session.values = ["fuzzed"]
topic.values = ["a", "b"]
message.values = {messages}
play.values = [{play}]

[parameters]
"path.session" = {{ dictionary = "session", probability = 0.8 }}
"path.topic" = {{ dictionary = "topic", probability = 0.8 }}
"path.id" = {{ dictionary = "message", probability = 0.8 }}
"path.play" = {{ dictionary = "play", probability = 0.8 }}

[[operations]]
include-name = "DELETE /api/v1/plays/{{play}}"
parameters = {{ "path.play" = {spare} }}

[[operations]]
include-name = "DELETE /api/v1/reset"
enabled = false
"""


def test_schemathesis_finds_no_server_error(serve, tmp_path):
    """For a longer search, set FUZZ to options such as "--max-examples 200"."""
    console = serve()
    session = console.record("fuzzed", a=[0, 60, 120], b=[30])
    messages = [message["id"] for message in console.get(f"/sessions/{session}")]
    play, spare = (console.post(f"/sessions/{session}", paused=True, loop=True) for _ in range(2))
    settings = SETTINGS.format(messages=messages, play=play["id"], spare=spare["id"])
    (tmp_path / "schemathesis.toml").write_text(settings)
    effort = os.environ.get("FUZZ", "--phases examples,fuzzing --max-examples 12 --seed 1")
    command = [
        *(sys.executable, "-m", "schemathesis.cli", "run", f"{console.url}api-docs/openapi.json"),
        *("--checks", ",".join(CHECKS), *effort.split()),
    ]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
    print(result.stdout, result.stderr)
    assert result.returncode == 0
    said = console.log.read_text(encoding="utf-8")
    assert "Traceback" not in said
    assert "Warning" not in said
