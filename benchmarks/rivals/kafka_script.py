"""json, heapq and produce(), with a topic for each stream: kafka_script.py FOLDER SERVERS."""

import sys

from confluent_kafka import Producer
from heapq_merge import encode, merged

errors = []
producer = Producer(
    {
        "bootstrap.servers": sys.argv[2],
        "enable.idempotence": True,
        "linger.ms": 50,
        "delivery.report.only.error": True,
        "on_delivery": lambda error, _: errors.append(error),
    }
)
for number, event in enumerate(merged(sys.argv[1])):
    producer.produce(event["_stream"], encode(event), partition=0)
    if number % 1000 == 0:
        producer.poll(0)
sys.exit(producer.flush(60) or len(errors))
