version: 1
title: Every key of version 1
timezone: Europe/Helsinki
streams:
  buoy:
    files: [raw/*.csv]
    time_field: elapsed
    time_format: epoch_ms
    time_origin: 2025-03-18 07:30:00
    key: id
    decimal_mark: comma
    where: {state: [ok, weak]}
    retime_fields: [seen]
