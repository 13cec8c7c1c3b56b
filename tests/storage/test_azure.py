"""Scenarios in Blob storage: the real adlfs and SDK against Azurite, with OAuth over HTTPS."""

import json
import re
import subprocess
import uuid
from pathlib import Path
from urllib.parse import quote

import pyarrow.parquet as pq
import pytest
import requests
import trustme
from azure.identity import ManagedIdentityCredential
from deltalake import DeltaTable, write_deltalake

from playhead.api import BadInput, ReplayOptions, load
from playhead.read import blob_storage
from tests.engine.delta_tables import actions, delete_by_vector, rows
from tests.engine.support import at
from tests.programs import node_and_package
from tests.standins import wait_until

READER_ROLE = "Storage Blob Data Reader"


class Azurite:
    """The emulator that runs in `folder`, once it listens."""

    def __init__(self, folder):
        self._folder, self._ca_file = folder, str(folder / "ca.pem")
        self.host = wait_until(lambda: re.search(r"listens on https://(\S+)\s", self.log()))[1]
        self._endpoint = f"https://{self.host}/devstoreaccount1"
        self.settings = {"PLAYHEAD_BLOB_ENDPOINT": self._endpoint, "SSL_CERT_FILE": self._ca_file}
        self._token = ManagedIdentityCredential().get_token("https://storage.azure.com/.default")

    def log(self):
        return (self._folder / "log").read_text(encoding="utf-8")

    def put(self, path, content=b"", **query):
        headers = {
            "Authorization": f"Bearer {self._token.token}",
            "x-ms-version": "2025-05-05",
            "x-ms-blob-type": "BlockBlob",
        }
        url = f"{self._endpoint}/{quote(path)}"
        reply = requests.put(url, content, params=query, headers=headers, verify=self._ca_file)
        reply.raise_for_status()


@pytest.fixture(scope="module")
def azurite(tmp_path_factory):
    node, package = node_and_package("azurite")
    folder, authority = tmp_path_factory.mktemp("azurite"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    certificate = authority.issue_cert("127.0.0.1")
    certificate.cert_chain_pems[0].write_to_path(folder / "cert.pem")
    certificate.private_key_pem.write_to_path(folder / "key.pem")
    command = [
        *(node, package / "dist/src/blob/main.js", "--disableTelemetry", "--inMemoryPersistence"),
        *("--blobHost", "127.0.0.1", "--blobPort", "0", "--skipApiVersionCheck"),
        *("--oauth", "basic", "--cert", "cert.pem", "--key", "key.pem"),
    ]
    with (
        (folder / "log").open("wb") as log,
        subprocess.Popen(command, cwd=folder, stdout=log) as it,
    ):
        try:
            yield Azurite(folder)
        finally:
            it.kill()


@pytest.fixture
def container(azurite, files):
    name = uuid.uuid4().hex
    azurite.put(name, restype="container")
    for file, content in files.items():
        azurite.put(f"{name}/all/far/{file}", content)
    azurite.put(f"{name}/all/far-off/other.ndjson", b"{")
    return name


def test_a_scenario_plays_is_cached_and_follows_changes(
    azurite, container, files, playhead, identity
):
    def replay():
        seen = len(azurite.log())
        url = f"abfss://{container}@{azurite.host}/all/far"
        result = playhead(
            "replay", "--scenario", url, "--client-id", "reader", env=azurite.settings
        )
        assert result.returncode == 0, result.stderr
        assert result.stderr.splitlines()[-1].startswith("  ")  # the summary, and no warning after
        numbers = [json.loads(line)["n"] for line in result.stdout.splitlines()]
        return numbers, set(re.findall(r'"GET \S+/all/far/([^/\s]+)', azurite.log()[seen:]))

    numbers, downloads = replay()
    assert numbers == list(range(7))
    assert {"plain.ndjson", "packed.ndjson.gz", "cells.csv", "table"} <= downloads
    assert [request[:2] for request in identity.requests] == [
        ("https://storage.azure.com", "reader")
    ]
    azurite.put(f"{container}/all/far/cells.csv", files["cells.csv"].replace(b",2\n", b",9\n"))
    assert replay() == ([0, 1, 9, 3, 4, 5, 6], {"cells.csv", "scenario.yaml", "alerts"})


def test_scenarios_are_listed_with_the_endpoint_in_a_dotenv_file(
    azurite, container, playhead, tmp_path
):
    settings = dict(azurite.settings)
    endpoint = settings.pop("PLAYHEAD_BLOB_ENDPOINT")
    (tmp_path / ".env").write_text(f"PLAYHEAD_BLOB_ENDPOINT={endpoint}", encoding="utf-8")
    url = f"az://{container}@{azurite.host}/all/"
    far, broken = json.loads(
        playhead("list", "--scenarios-dir", url, "--json", env=settings).stdout
    )
    assert (far["id"], far["title"], far["events"]) == ("far", "Far away", 7)
    assert broken["problem"].startswith("other.ndjson:1: is not valid JSON")


@pytest.mark.parametrize(
    ("fault", "cause"),
    [({"lifetime": -60}, "Server failed to authenticate"), ({"refuse": True}, "No Entra token")],
)
def test_a_refused_identity_is_told_its_role(azurite, playhead, identity, fault, cause):
    vars(identity).update(fault)
    url = f"abfss://data@{azurite.host}/far"
    result = playhead("replay", "--scenario", url, env=azurite.settings)
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith(f"{url}: cannot be read: ")
    assert cause in result.stderr
    assert READER_ROLE in result.stderr
    assert "Traceback" not in result.stderr
    assert not any(token in result.stderr for token in identity.tokens)


@pytest.mark.parametrize(
    ("url", "settings", "message"),
    [
        ("abfss://data@{host}/far", {}, "gets no token"),
        ("abfss://data/far", {}, "write it as abfss://CONTAINER@"),
        ("simplecache::abfss://data@{host}/far", {}, "write it as"),
        ("abfss://data@{host}/far", {"PLAYHEAD_BLOB_ENDPOINT": "http://{host}"}, "https://HOST"),
        ("abfss://data@{host}/far", {"AZURE_STORAGE_SAS_TOKEN": "planted"}, "Entra identities"),
    ],
)
def test_no_token_is_fetched_for_an_unsafe_place(
    http_server, identity, monkeypatch, url, settings, message
):
    host = f"127.0.0.1:{http_server.port}"
    for name, value in settings.items():
        monkeypatch.setenv(name, value.format(host=host))
    with pytest.raises(BadInput, match=message) as raised:
        load(ReplayOptions(scenario=url.format(host=host)))
    assert "planted" not in str(raised.value)
    assert (identity.requests, http_server.connections) == ([], 0)


def test_an_account_in_one_of_the_clouds_is_read_at_its_blob_endpoint(monkeypatch):
    monkeypatch.setattr(blob_storage, "AZURE_DOMAINS", ("standin.test",))
    for service in ("dfs", "blob"):
        endpoint = blob_storage.endpoint_for(f"account.{service}.standin.test")
        assert endpoint == "https://account.blob.standin.test"
    with pytest.raises(BadInput, match="gets no token"):
        blob_storage.endpoint_for("account.dfs.standin.test.other.test")


def test_onelake_is_read_at_its_blob_endpoint(monkeypatch):
    monkeypatch.setattr(blob_storage, "ONELAKE_DOMAIN", "lake.test")
    for name in ("onelake", "westeurope-onelake"):
        assert (
            blob_storage.endpoint_for(f"{name}.dfs.lake.test") == f"https://{name}.blob.lake.test"
        )
    with pytest.raises(BadInput, match="gets no token"):
        blob_storage.endpoint_for("onelake.dfs.lake.test.other.test")


def test_a_window_of_a_lakehouse_fetches_only_what_it_needs(azurite, playhead, identity, tmp_path):
    lake, container = tmp_path / "plant.Lakehouse", uuid.uuid4().hex
    table = lake / "Tables/pumps"
    write_deltalake(table, rows(50, site=["a b"]), partition_by=["site"])
    write_deltalake(table, rows(0, 1, 2, site=["a b"] * 3), mode="overwrite")
    DeltaTable(table).create_checkpoint()
    write_deltalake(table, rows(9000, site=["a b"]), mode="append")
    delete_by_vector(table, actions(table, "add")[1], [1])
    (lake / "Files").mkdir()
    for second in (3, 9001):
        pq.write_table(rows(second), lake / f"Files/{second}.parquet")
    azurite.put(container, restype="container")
    for file in filter(Path.is_file, lake.rglob("*")):
        azurite.put(f"{container}/{file.relative_to(tmp_path).as_posix()}", file.read_bytes())
    seen, url = len(azurite.log()), f"abfss://{container}@{azurite.host}/{lake.name}"
    window = "--end", at(60), "--client-id", "reader"
    result = playhead("inspect", "--scenario", url, "--json", *window, env=azurite.settings)
    assert result.returncode == 0, result.stderr
    facts = json.loads(result.stdout)
    assert {it["name"]: it["events"] for it in facts["streams"]} == {"Files": 1, "pumps": 2}
    assert facts["files_outside_window"] == 2
    fetched = re.findall(r'"GET \S+/Tables/pumps/(\S+)', azurite.log()[seen:])
    assert len([it for it in fetched if it.startswith("site")]) == 1
    assert f"_delta_log/{0:020}.json" not in fetched
    assert {request[1] for request in identity.requests} == {"reader"}
