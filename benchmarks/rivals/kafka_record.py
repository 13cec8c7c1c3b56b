"""poll() and json.dumps, to the end of a topic: kafka_record.py SERVERS TOPIC FILE."""

import json
import sys
from pathlib import Path

from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

servers, topic, output = sys.argv[1:]
consumer = Consumer(
    {
        "bootstrap.servers": servers,
        "group.id": "script",
        "enable.auto.commit": False,
        "enable.partition.eof": True,
        "fetch.queue.backoff.ms": 10,
    }
)
left = set(consumer.list_topics(topic).topics[topic].partitions)
consumer.assign([TopicPartition(topic, number, OFFSET_BEGINNING) for number in left])
with Path(output).open("w", encoding="utf-8") as file:
    while left:
        message = consumer.poll()
        if message.error():
            left.discard(message.partition())
            continue
        key, value = message.key(), message.value()
        line = {
            "time": message.timestamp()[1],
            "partition": message.partition(),
            "offset": message.offset(),
            "key": key and key.decode(),
            "headers": [(name, it.decode()) for name, it in message.headers() or ()],
            "value": value and value.decode(),
        }
        file.write(json.dumps(line) + "\n")
