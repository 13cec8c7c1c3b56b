version: 1
title: A synthetic motor race, lap by lap
streams:
  laps:
    time_field: LapStartDate
    key: DriverNumber
    where:
      race_id: '2024_1'
