"""`playhead up` in a child process, and what a user does with it."""

import json
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import psutil

from playhead.deployments.stack import free_port
from tests.standins import wait_until
from tests.standins.command import Playhead

LOOP, BACKFILL = "replay/scenario-loop", "backfill/nightly-backfill"
DEMO, ON_DEMAND, RERUN = "replay/demo-replay", "replay/on-demand", "rerun-failed/rerun-failed"
FINAL = ("COMPLETED", "FAILED", "CRASHED", "CANCELLED")


def poll(condition, timeout=90):
    """`wait_until` for a condition that asks the server, which is not to be kept busy."""
    return wait_until(lambda: condition() or time.sleep(0.2), timeout)


class Server:
    """A Prefect server. It is spoken to in plain REST, as the UI does."""

    def __init__(self, folder):
        self.folder, self.port = Path(folder), free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.cache = self.folder / "cache"
        self.state = {"PREFECT_HOME": self.folder / "home", "PLAYHEAD_CACHE_DIR": self.cache}
        self.env = self.state | {"PREFECT_API_URL": f"{self.url}/api"}
        self.api = httpx.Client(base_url=f"{self.url}/api", timeout=60)
        self.command = Playhead(self.folder)

    def playhead(self, *arguments, **options):
        return self.command(*arguments, env=self.env, **options)

    def connect(self, *arguments):
        done = self.playhead("connect", "--target-block", *arguments)
        assert done.returncode == 0, done.stderr
        return done

    def prefect(self, *arguments, env, **options):
        """Prefect's own command, started in the background."""
        whole = env | {name: str(value) for name, value in self.env.items()}
        return subprocess.Popen([sys.executable, "-m", "prefect", *arguments], env=whole, **options)

    def get(self, path):
        return self.api.get(path).raise_for_status().json()

    def post(self, path, **body):
        answer = self.api.post(path, json=body)
        assert answer.is_success, answer.text
        return answer.json()

    def deployment(self, name):
        return self.get(f"/deployments/name/{name}")

    @contextmanager
    def restoring(self, *names):
        """For a test that changes the parameters of deployments."""
        before = [self.deployment(name) for name in names]
        try:
            yield
        finally:
            self.switch_off(*names)
            for it in before:
                self.api.patch(f"/deployments/{it['id']}", json={"parameters": it["parameters"]})

    def switch_off(self, *names):
        for deployment in map(self.deployment, names):
            for schedule in deployment["schedules"]:
                path = f"/deployments/{deployment['id']}/schedules/{schedule['id']}"
                self.api.patch(path, json={"active": False}).raise_for_status()

    def start(self, deployment, scheduled_time=None, job_variables=None, **parameters):
        state = {"type": "SCHEDULED", "state_details": {"scheduled_time": scheduled_time}}
        path = f"/deployments/{self.deployment(deployment)['id']}/create_flow_run"
        return self.post(
            path, parameters=parameters, state=state, job_variables=job_variables or {}
        )["id"]

    def run(self, deployment, **parameters):
        """The final state of a new run."""
        return self.ended(self.start(deployment, **parameters))

    def state_of(self, run):
        return self.get(f"/flow_runs/{run}")["state"]

    def is_running(self, run):
        return self.state_of(run)["type"] == "RUNNING"

    def wait_for_release(self, name):
        poll(lambda: self.checkpoint(name).get("sending") is False)

    def ended(self, run, timeout=180, poll_seconds=0.2):
        def final():
            time.sleep(poll_seconds)
            return (state := self.state_of(run))["type"] in FINAL and state

        return wait_until(final, timeout)

    def set_state(self, run, kind, name, force=False, **details):
        state = {"type": kind, "name": name, "state_details": details}
        answer = self.post(f"/flow_runs/{run}/set_state", state=state, force=force)
        assert answer["status"] == "ACCEPT", answer

    def cancel(self, run):
        self.set_state(run, "CANCELLING", "Cancelling")

    def pause(self, run):
        self.set_state(run, "PAUSED", "Suspended", force=True, pause_reschedule=True)

    def resume(self, run):
        assert self.post(f"/flow_runs/{run}/resume")["status"] == "ACCEPT"

    def retry(self, run):
        self.set_state(run, "SCHEDULED", "AwaitingRetry")

    def of_run(self, kind, run):
        """Its artifacts or its task_runs."""
        return self.post(f"/{kind}/filter", flow_runs={"id": {"any_": [run]}})

    def page(self, run, key):
        (artifact,) = [it for it in self.of_run("artifacts", run) if it["key"] == key]
        return artifact["data"]

    def logs(self, run):
        logs = self.post("/logs/filter", logs={"flow_run_id": {"any_": [run]}})
        return "\n".join(log["message"] for log in logs)

    def variables(self):
        return {it["name"]: it["value"] for it in self.post("/variables/filter")}

    def checkpoint(self, name):
        return self.variables().get(f"playhead-checkpoint-{name}") or {}

    def position(self, name):
        return (self.checkpoint(name).get("checkpoint") or {}).get("position", 0)


class Stack(Server):
    """`playhead up`. Events for stdout land in `output`."""

    def __init__(self, folder):
        super().__init__(folder)
        self.console_port = free_port()
        self.output, self.errors = self.folder / "up.out", self.folder / "up.err"

    def __enter__(self):
        ports = ["--port", self.port, "--console-port", self.console_port]
        with self.output.open("ab") as output, self.errors.open("wb") as errors:
            self.process = self.command.start(
                "up", *ports, env=self.state, stdout=output, stderr=errors
            )
        try:
            wait_until(lambda: "is up" in self.said() or self.process.poll() is not None, 200)
            assert self.process.poll() is None, self.said()
        except BaseException:
            self.command.close()
            raise
        return self

    def __exit__(self, *exception):
        try:
            self.process.send_signal(signal.SIGTERM)
            self.process.wait(60)
        finally:
            self.command.close()

    def empty_cache(self):
        shutil.rmtree(self.cache, ignore_errors=True)

    def said(self):
        return self.errors.read_text(encoding="utf-8")

    def processes(self, module=""):
        everything = psutil.Process(self.process.pid).children(recursive=True)
        alive = [it for it in everything if it.status() != psutil.STATUS_ZOMBIE]
        return [it for it in alive if module in " ".join(it.cmdline())]

    def process_of(self, run):
        return psutil.Process(int(self.get(f"/flow_runs/{run}")["infrastructure_pid"]))

    def everything_about(self, run):
        """All that Prefect and the worker have stored, once the run's last line is among it."""
        poll(lambda: "Finished in state Completed('" in self.logs(run))
        kinds = ("artifacts", "task_runs")
        stored = [self.get(f"/flow_runs/{run}"), *(self.of_run(kind, run) for kind in kinds)]
        stored += [self.logs(run), self.post("/events/filter"), self.variables()]
        home = self.folder / "home"
        files = [*(home / "logs").iterdir(), *home.glob("prefect.db*")]
        return json.dumps(stored) + "".join(it.read_text("latin-1") for it in files)
