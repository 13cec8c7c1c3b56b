version: 1
title: A vessel loiters by a platform while drones appear
streams:
  ais:
    key: mmsi
  coastal_radar:
    key: track_id
  drone_radar:
    key: track_id
  mac:
    key: macAddress
    retime_fields:
    - sessionStart
    - sessionEnd
    - ingestion_ts
  plane_radar:
    key: track_id
