# Every deployment of Playhead. `playhead up` and `playhead deploy` install them.
# So does `prefect deploy --all`, from this file or from your own copy of it.
name: playhead

# Workers have the package installed, so there is no code to fetch.
pull: []

definitions:
  work_pool: &pool
    name: playhead
    job_variables:
      env:
        # A run that is silent for 180 s is marked Crashed.
        PREFECT_FLOWS_HEARTBEAT_FREQUENCY: "30"
        PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY: "false"
        DO_NOT_TRACK: "1"
        OPENBLAS_NUM_THREADS: "1"

deployments:
  - name: demo-replay
    description: Play a scenario now. With no changes it plays a bundled one, and needs no account.
    entrypoint: playhead.flows.replay.replay
    work_pool: *pool
    tags: [playhead]
    parameters:
      scenario: 01-ais-dark-near-cable
      pace: accelerated
      speed: 100

  # `playhead connect` gives the next two their scenario and target, and turns the schedules on.
  - name: scenario-loop
    description: >-
      Keep a scenario looping with live times. A scheduled run takes over from one that has
      stopped, and is Skipped while another is sending.
    entrypoint: playhead.flows.replay.replay
    work_pool: *pool
    tags: [playhead]
    parameters:
      pace: realtime
      pacing: {loop: true, retime: wall}
      delivery: {checkpoint: scenario-loop}
    schedules:
      - slug: keep-alive
        cron: "*/5 * * * *"
        timezone: UTC
        active: false

  - name: nightly-backfill
    description: Send what the target does not have yet, a day at a time.
    entrypoint: playhead.flows.backfill.backfill
    work_pool: *pool
    tags: [playhead]
    parameters:
      slice_length: 1d
      slice_timezone: UTC
    concurrency_limit:
      limit: 1
      collision_strategy: ENQUEUE
    schedules:
      - slug: nightly
        cron: "0 2 * * *"
        timezone: UTC
        active: false

  - name: rerun-failed
    description: Resume failed and crashed runs from their checkpoints.
    entrypoint: playhead.flows.rerun_failed.rerun_failed
    work_pool: *pool
    tags: [playhead]
    concurrency_limit:
      limit: 1
      collision_strategy: CANCEL_NEW
    schedules:
      - slug: quarter-hourly
        cron: "*/15 * * * *"
        timezone: UTC
        active: false

  - name: on-demand
    description: A replay with nothing filled in. `playhead submit` and the console start these.
    entrypoint: playhead.flows.replay.replay
    work_pool: *pool
    tags: [playhead]

  - name: race
    description: Replay a race lap by lap. With no changes it plays a bundled synthetic one.
    entrypoint: playhead.flows.laps.laps
    work_pool: *pool
    tags: [playhead]
    parameters:
      race_id: "2024_1"

  - name: record
    description: Record a Kafka topic or an event hub as a scenario, in a folder of the worker.
    entrypoint: playhead.flows.record.record
    work_pool: *pool
    tags: [playhead]
