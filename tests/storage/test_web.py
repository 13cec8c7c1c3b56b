"""Scenarios on a web server, and at other fsspec URLs."""

import hashlib
import json
import shutil
from urllib.parse import quote, unquote

import fsspec
import pytest

from playhead.api import BadInput, PlayheadError, ReplayOptions, load, merge
from playhead.core.credentials import default_chain
from playhead.inspection.overview import overviews
from playhead.laps import LapsOptions, load_laps
from playhead.laps.load import BUNDLED_RACES
from tests.standins.serving import ThreadedServer


class WebServer(ThreadedServer):
    """Serves `files` below /all/far, with index pages. `failing` maps a name to a status."""

    def __init__(self, files):
        self.files, self.failing, self.downloads, self.etag = files, {}, [], '"{}"'
        super().__init__()
        self.folder = f"http://127.0.0.1:{self.port}/all"
        self.url = f"{self.folder}/far"

    def answer(self, handler):
        path = unquote(handler.path).strip("/")
        name, paths = path.removeprefix("all/far/"), [f"all/far/{it}" for it in self.files]
        if name in self.failing:
            handler.reply(self.failing[name])
        elif name in self.files:
            self.downloads += [name] * (handler.command == "GET")
            etag = self.etag.format(hashlib.sha256(self.files[name]).hexdigest())
            handler.reply(200, self.files[name], {"ETag": etag} if etag else {})
        elif below := [it[len(path) + 1 :] for it in paths if it.startswith(f"{path}/")]:
            links = {
                "../",
                "/",
                "?C=N;O=D",
                *(quote("".join(it.partition("/")[:2])) for it in below),
            }
            page = "".join(f'<a href="{link}">link</a>' for link in links)
            handler.reply(200, page.encode(), {"Content-Type": "text/html; charset=utf-8"})
        else:
            handler.reply(404)


@pytest.fixture
def server(files):
    with WebServer(files) as web:
        yield web


def events(scenario, **options):
    timeline = merge(load(ReplayOptions(scenario=scenario, **options)))
    return [json.loads(it) for batch in timeline.batches() for it in batch.tagged(b"").to_pylist()]


def test_a_folder_plays_by_url_and_by_id_as_it_does_from_memory(server, files):
    for name, content in files.items():
        fsspec.filesystem("memory").pipe(f"/{server.port}/far/{name}", content)
    played = events(f"{server.url}/")
    assert [event["n"] for event in played] == list(range(7))
    assert {event["_scenario"] for event in played} == {"far"}
    assert events("far", scenarios_dir=server.folder) == played
    assert events(f"memory://{server.port}/far") == played


def test_one_file_plays_by_its_url(server):
    assert [event["n"] for event in events(f"{server.url}/packed.ndjson.gz")] == [1]


def test_a_race_plays_by_its_url(server, files):
    files["laps.parquet"] = BUNDLED_RACES.read_bytes()
    options = LapsOptions(parquet_path=f"{server.url}/laps.parquet", race_id="2024_2")
    assert len(merge(load_laps(options))) == 48


def test_a_file_url_and_a_zip_archive_play_as_their_folder_does(tmp_path):
    (folder := tmp_path / "near").mkdir()
    (folder / "a.ndjson").write_text('{"timestamp":"2025-01-01T00:00:00Z"}', encoding="utf-8")
    archive = shutil.make_archive(tmp_path / "archive", "zip", tmp_path, "near")
    assert events(folder.as_uri()) == events(f"zip://near::{archive}") == events(folder) != []


def test_scenarios_are_listed(server):
    [found] = overviews(server.folder, default_chain())
    assert (found.id, found.title, found.events) == ("far", "Far away", 7)


def test_with_etags_a_second_run_downloads_no_stream_again(server):
    first = events(server.url)
    assert "plain.ndjson" in server.downloads
    server.downloads.clear()
    assert events(server.url) == first
    assert {name.partition("/")[0] for name in server.downloads} <= {"scenario.yaml", "alerts"}


@pytest.mark.parametrize("etag", ['"{}"', 'W/"always the same"', ""])
def test_a_change_that_keeps_the_size_is_noticed(server, files, etag):
    server.etag = etag
    events(server.url)
    files["plain.ndjson"] = files["plain.ndjson"].replace(b'"n":5', b'"n":9')
    files["alerts/6000_Über.json"] = b'{"n": 8}'
    assert [event["n"] for event in events(server.url)] == [0, 1, 2, 3, 4, 9, 8]


@pytest.mark.parametrize("name", ["scenario.yaml", "table", "cells.csv", "alerts/6000_Über.json"])
def test_what_cannot_be_read_is_never_passed_over(server, name):
    server.failing[name] = 503
    with pytest.raises(PlayheadError, match=f"{quote(name)}: cannot be read: 503") as raised:
        events(server.url)
    assert raised.value.exit_code == 1


def test_a_listed_file_that_is_gone_is_named(server):
    server.failing["cells.csv"] = 404
    with pytest.raises(PlayheadError, match="csv: cannot be read: it is listed, but not there"):
        events(server.url)


def test_a_wrong_url_is_bad_input(server):
    with pytest.raises(BadInput, match="there is no folder or file at"):
        events(f"{server.url}-off")
    with pytest.raises(BadInput, match=r"cannot be opened: .*nowhere"):
        events("nowhere://a/b")


@pytest.mark.parametrize("etag", ['"{}"', ""])
def test_each_file_is_fetched_once(server, files, etag):
    files["log.json"] = b'[{"topic": "t", "offset": 0, "value": {"n": 7}}]'
    server.etag = etag
    assert len(events(server.url)) == 8
    assert sorted(server.downloads) == sorted(set(server.downloads))


def test_a_window_is_found_on_a_server_that_gives_no_ranges(server):
    options = ReplayOptions(scenario=server.url, stream=["table"], start="2025-01-01T00:00:03Z")
    assert len(merge(load(options, window_only=True))) == 1


def test_one_file_is_not_played_without_a_scenario_yaml_that_may_be_there(server, files):
    files["scenario.yaml"] = b"streams: {plain: {where: {n: 5}}}"
    url = f"{server.url}/plain.ndjson"
    assert [event["n"] for event in events(url)] == [5]
    server.failing["scenario.yaml"] = 503
    with pytest.raises(PlayheadError, match=r"scenario\.yaml: cannot be read: 503"):
        events(url)
    server.failing["scenario.yaml"] = 403  # as a public bucket answers for a file it does not have
    assert [event["n"] for event in events(url)] == [0, 5]
