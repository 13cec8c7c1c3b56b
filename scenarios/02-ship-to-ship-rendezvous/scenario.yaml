version: 1
title: Two ships meet and lie alongside
streams:
  ais:
    key: mmsi
  coastal_radar:
    key: track_id
  plane_radar:
    key: track_id
