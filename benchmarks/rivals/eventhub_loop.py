"""The SDK's documented loop: eventhub_loop.py FILE NAMESPACE HUB ENDPOINT CA_FILE [KEY].

Each partition has a thread, so that its round trips overlap the others'. The lines are merged and
tagged already. A key only chooses the thread, which is far quicker than a batch for each key.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from pathlib import Path
from queue import Queue
from zlib import crc32

import msgspec
from azure.eventhub import EventData, EventHubProducerClient, TransportType
from azure.identity import DefaultAzureCredential

path, namespace, hub, endpoint, ca_file, *key = sys.argv[1:]
client = EventHubProducerClient(
    namespace,
    hub,
    DefaultAzureCredential(),
    custom_endpoint_address=endpoint,
    connection_verify=ca_file,
    transport_type=TransportType.Amqp,
    socket_timeout=5,
)
decode = msgspec.json.Decoder(msgspec.defstruct("Keyed", key)).decode


def send(partition: str, chunks: Queue[list[bytes] | None]) -> None:
    batch = client.create_batch(partition_id=partition)
    for line in chain.from_iterable(iter(chunks.get, None)):
        event = EventData(line[:-1])
        try:
            batch.add(event)
        except ValueError:
            client.send_batch(batch)
            batch = client.create_batch(partition_id=partition)
            batch.add(event)
    client.send_batch(batch)


with client, Path(path).open("rb") as file, ThreadPoolExecutor(32) as pool:
    queues = {partition: Queue(16) for partition in client.get_partition_ids()}
    client.create_batch()  # reads the size limit, once for all threads
    senders = [pool.submit(send, *it) for it in queues.items()]
    while lines := list(islice(file, 4000)):
        parts = [[] for _ in queues]
        for number, line in enumerate(lines):
            at = crc32(str(getattr(decode(line), key[0])).encode()) if key else number
            parts[at % len(parts)].append(line)
        for queue, part in zip(queues.values(), parts, strict=True):
            queue.put(part, timeout=60)
    for queue in queues.values():
        queue.put(None, timeout=60)
    for sender in senders:
        sender.result()
