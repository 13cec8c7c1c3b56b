version: 1
title: A ship goes dark near a cable
streams:
  ais:
    key: mmsi
  coastal_radar:
    key: track_id
  mac:
    key: macAddress
    retime_fields:
    - sessionStart
    - sessionEnd
    - ingestion_ts
