"""Apache Kafka itself, as one node on loopback. Run as a module, it only fetches the jars."""

import hashlib
import logging
import socket
import subprocess
import tempfile
from contextlib import AbstractContextManager, ExitStack, closing, suppress
from pathlib import Path

import platformdirs
import trustme
from confluent_kafka import Consumer, KafkaError, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import (
    AclBinding,
    AclBindingFilter,
    AdminClient,
    NewTopic,
    OffsetSpec,
)
from cryptography.hazmat.primitives import serialization

from tests.standins import wait_until
from tests.standins.kafka import record_of

USER, PASSWORD = "replayer", "planted-kafka-password"
_POM = Path(__file__).with_name("broker-pom.xml")
_FETCH = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"
_PROTOCOLS = {
    "plain": "PLAINTEXT",
    "tls": "SSL",
    "scram": "SASL_SSL",
    "certificate": "SSL",
    "controller": "PLAINTEXT",
}
_QUICK_START = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Xmx400m"]
# The broker gets the signal that is named on stdin. So it also ends if this process is killed.
_UNTIL_TOLD = '"$@" & read signal; kill -${signal:-KILL} $!; wait'
_LOGIN = "org.apache.kafka.common.security"
_SETTINGS = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAIN",
    "num.partitions": 4,
    "num.network.threads": 1,
    "num.io.threads": 2,
    "background.threads": 2,
    "broker.heartbeat.interval.ms": 500,
    "log.cleaner.dedupe.buffer.size": 2_000_000,
    "log.index.size.max.bytes": 1_000_000,
    # Tests write messages with old timestamps.
    "log.retention.ms": -1,
    "offsets.topic.num.partitions": 1,
    "offsets.topic.replication.factor": 1,
    "transaction.state.log.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "super.users": "User:ANONYMOUS",
    "allow.everyone.if.no.acl.found": "true",
    "ssl.keystore.type": "PEM",
    "ssl.truststore.type": "PEM",
    "listener.name.certificate.ssl.client.auth": "required",
    "sasl.enabled.mechanisms": "SCRAM-SHA-512,PLAIN",
    "listener.name.scram.scram-sha-512.sasl.jaas.config": (
        f"{_LOGIN}.scram.ScramLoginModule required;"
    ),
    "listener.name.scram.plain.sasl.jaas.config": (
        f'{_LOGIN}.plain.PlainLoginModule required user_{USER}="{PASSWORD}";'
    ),
}


def jars():
    """Their folder. It is in the user's cache, so that all checkouts share it."""
    version = hashlib.sha256(_POM.read_bytes()).hexdigest()[:12]
    folder = platformdirs.user_cache_path("playhead-tests", ensure_exists=True) / f"kafka-{version}"
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=folder.parent) as part:
            command = ["mvn", "-B", "-q", "-f", _POM, _FETCH, f"-DoutputDirectory={part}/jars"]
            subprocess.run(command, check=True)
            with suppress(OSError):  # another process was first
                Path(part, "jars").rename(folder)
    return folder


class Broker(AbstractContextManager):
    """`bootstrap_servers` is the plain listener. `servers` adds "tls", "scram" and "certificate".

    Clients trust `ca_file`. "scram" takes USER and PASSWORD over TLS, by SCRAM-SHA-512 or PLAIN.
    "certificate" takes `certificate_file` with `key_file`. Unknown topics are created on first
    use, with four partitions. `settings` are the broker's own.
    """

    def __init__(self, settings=None, java_options=_QUICK_START):
        self._temporary = tempfile.TemporaryDirectory(prefix="broker-")
        self._folder = folder = Path(self._temporary.name)
        self.servers = dict(zip(_PROTOCOLS, _free_addresses(len(_PROTOCOLS)), strict=True))
        self.bootstrap_servers = self.servers["plain"]
        self._issue_certificates()
        self._settings = _SETTINGS | self._addresses() | (settings or {})
        self._properties = folder / "server.properties"
        self._properties.write_text("".join(f"{k}={v}\n" for k, v in self._settings.items()))
        quiet = "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"
        self._java = ["java", *java_options, quiet, "-cp", f"{jars()}/*"]
        user = f"SCRAM-SHA-512=[name={USER},password={PASSWORD}]"
        formatting = ["format", "-t", "cGxheWhlYWQtdGVzdHMtMQ", "-c", self._properties, "-S", user]
        subprocess.run(
            [*self._java, "kafka.tools.StorageTool", *formatting], check=True, capture_output=True
        )
        self.start()

    def _issue_certificates(self):
        authority = trustme.CA()
        server, client = authority.issue_cert("localhost", "127.0.0.1"), authority.issue_cert(USER)
        files = {
            "ca.pem": authority.cert_pem.bytes(),
            "server.pem": _pkcs8(server) + server.cert_chain_pems[0].bytes(),
            "client.pem": client.cert_chain_pems[0].bytes(),
            "client.key": _pkcs8(client),
        }
        for name, content in files.items():
            (self._folder / name).write_bytes(content)
        self.ca_file, _, self.certificate_file, self.key_file = (
            str(self._folder / name) for name in files
        )

    def _addresses(self):
        return {
            "listeners": ",".join(f"{name.upper()}://{at}" for name, at in self.servers.items()),
            "listener.security.protocol.map": ",".join(
                f"{name.upper()}:{protocol}" for name, protocol in _PROTOCOLS.items()
            ),
            "controller.quorum.voters": f"1@{self.servers['controller']}",
            "log.dirs": self._folder / "data",
            "ssl.keystore.location": self._folder / "server.pem",
            "ssl.truststore.location": self.ca_file,
        }

    def start(self):
        log = self._folder / "broker.log"
        command = ["sh", "-c", _UNTIL_TOLD, "sh", *self._java, "kafka.Kafka", self._properties]
        with log.open("ab") as output:
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=output, stderr=output
            )
        self.admin = AdminClient(self.client_settings())
        try:
            wait_until(lambda: self.admin.list_topics(timeout=150).brokers, 150)
        except (KafkaException, TimeoutError):
            self.stop("KILL")
            raise RuntimeError(f"The broker did not start:\n{log.read_text()[-3000:]}") from None

    def stop(self, signal="TERM"):
        """`start()` brings it back on the same ports, with its data."""
        self.admin = None
        self._process.communicate(f"{signal}\n".encode())

    def client_settings(self):
        return {
            "bootstrap.servers": self.bootstrap_servers,
            "reconnect.backoff.max.ms": 200,
            "log_level": 2,
            "logger": logging.getLogger(__name__),
        }

    @property
    def options(self):
        """Playhead's options for the plain listener, all but `--target`."""
        return ["--bootstrap-servers", self.bootstrap_servers]

    def topics(self):
        """The number of partitions of each, without Kafka's own."""
        found = self.admin.list_topics(timeout=60).topics
        return {name: len(it.partitions) for name, it in found.items() if name[:2] != "__"}

    def create_topic(self, name, partitions=4, settings=None):
        self.admin.create_topics([NewTopic(name, partitions, config=settings or {})])[name].result()
        wait_until(lambda: name in self.topics())
        self._offsets(OffsetSpec.latest())  # answered once each partition has its leader

    def produce(self, topic, messages):
        """Each message is the keywords of `Producer.produce`: value, key, headers, timestamp..."""
        failures = []
        settings = {"enable.idempotence": True, "queue.buffering.max.messages": 0}
        settings["partitioner"] = "murmur2_random"
        reporting = {
            "delivery.report.only.error": True,
            "on_delivery": lambda error, _: failures.append(error),
        }
        producer = Producer(self.client_settings() | settings | reporting)
        producer.list_topics(topic, 60)  # or it is looked up a second later
        for message in messages:
            producer.produce(topic, **message)
        if producer.flush(120) or failures:
            raise RuntimeError(f"not all was produced: {failures[:1]}")

    def count(self):
        """How many offsets have been written."""
        return sum(self._offsets(OffsetSpec.latest()).values())

    def drain(self, *topics):
        """Every committed record of these topics, or of all, as an independent consumer reads."""
        left = {place for place in self._partitions() if not topics or place[0] in topics}
        reading = {
            "group.id": "drain",
            "enable.auto.commit": False,
            "enable.partition.eof": True,
            "auto.offset.reset": "earliest",
            "fetch.wait.max.ms": 10,
            "fetch.queue.backoff.ms": 10,
        }
        records = []
        with closing(Consumer(self.client_settings() | reading)) as consumer:
            consumer.assign([TopicPartition(*place, -2) for place in left])
            while left:
                for message in consumer.consume(10_000, 0.01):
                    if not message.error():
                        records.append(record_of(message))
                    elif message.error().code() == KafkaError._PARTITION_EOF:
                        left.discard((message.topic(), message.partition()))
        return sorted(records, key=lambda record: record[:3])

    def expire(self, topic, partition, before):
        """Take the records before an offset, as retention does."""
        for future in self.admin.delete_records(
            [TopicPartition(topic, partition, before)]
        ).values():
            future.result()

    def allow(self, kind, name, *operations, user=USER):
        """The user may do only this to a "topic" or "group". One with no such rule is open."""
        rules = [
            AclBinding(kind, name, "literal", f"User:{user}", "*", it, "allow") for it in operations
        ]
        for future in self.admin.create_acls(rules).values():
            future.result()
        wait_until(lambda: set(rules) <= set(self.admin.describe_acls(_any_rule()).result()))

    def reset(self):
        """Delete every topic and rule."""
        if self._process.poll() is not None:
            self.start()
        deleting = list(self.admin.delete_acls([_any_rule()]).values())
        if topics := list(self.topics()):
            deleting += self.admin.delete_topics(topics).values()
        for future in deleting:
            future.result()
        wait_until(lambda: not self.topics().keys() & topics)

    def _partitions(self):
        return [(name, n) for name, count in self.topics().items() for n in range(count)]

    def _offsets(self, which):
        def ask():
            asked = {TopicPartition(*place): which for place in self._partitions()}
            with suppress(KafkaException):  # a new partition has no leader for a moment
                answers = self.admin.list_offsets(asked) if asked else {}
                return [{place: it.result().offset for place, it in answers.items()}]

        return wait_until(ask)[0]

    def close(self):
        if self._process.poll() is None:
            self.stop("KILL")
        self._temporary.cleanup()

    def __exit__(self, *exception):
        self.close()


def _any_rule():
    return AclBindingFilter("any", None, "any", None, None, "any", "any")


def _free_addresses(count):
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [f"127.0.0.1:{it.getsockname()[1]}" for it in sockets]


def _pkcs8(certificate):
    """The only form of key that Java reads."""
    key = serialization.load_pem_private_key(certificate.private_key_pem.bytes(), None)
    pem, pkcs8 = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    return key.private_bytes(pem, pkcs8, serialization.NoEncryption())


if __name__ == "__main__":
    jars()
