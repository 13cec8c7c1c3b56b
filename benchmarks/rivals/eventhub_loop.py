"""The SDK's documented loop: eventhub_loop.py FILE NAMESPACE HUB ENDPOINT CA_FILE [KEY].

Its lines are merged and tagged already. With a key it keeps a batch open for each partition,
which is far quicker than a batch for each key.
"""

import sys
from pathlib import Path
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
with client, Path(path).open("rb") as lines:
    partitions = client.get_partition_ids() if key else [None]
    batches = [client.create_batch(partition_id=partition) for partition in partitions]
    for line in lines:
        at = crc32(str(getattr(decode(line), key[0])).encode()) % len(batches) if key else 0
        event = EventData(line[:-1])
        try:
            batches[at].add(event)
        except ValueError:
            client.send_batch(batches[at])
            batches[at] = client.create_batch(partition_id=partitions[at])
            batches[at].add(event)
    for batch in batches:
        client.send_batch(batch)
