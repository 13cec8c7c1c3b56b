"""The tables whose columns are fixed, so that every bundled scenario fills the same ones."""

_RADAR = "timestamp:datetime ts_epoch_ms:long track_id:string sensor_id:string lat:real lon:real"
_ECHO = "rcs_m2:real classification:string confidence:real mmsi_hint:long"


def _columns(text: str) -> dict[str, str]:
    return {name: kind for name, _, kind in (pair.partition(":") for pair in text.split())}


CONTROL_COLUMNS = _columns("_stream:string _scenario:string _event_id:string _emit_ts:datetime")

BUNDLED_TABLES = {
    "ais": _columns(
        "timestamp:datetime ts_epoch_ms:long mmsi:long imo:long name:string callsign:string "
        "ship_type:int loa_m:real beam_m:real lat:real lon:real sog_kn:real cog_deg:real "
        "heading_deg:real nav_status:int destination:string msg_class:string "
        "source_receiver:string"
    ),
    "mac": _columns(
        "sessionStart:datetime messageCount:long onlineDurationSeconds:long sessionEnd:datetime "
        "processingTimestamp:datetime deviceId:string version:string macAddress:string "
        "averageSignalStrength:real deviceManufacturer:string ingestion_ts:long status:string"
    ),
    "plane_radar": _columns(f"{_RADAR} sog_kn:real cog_deg:real {_ECHO} platform:string"),
    "drone_radar": _columns(
        f"{_RADAR} alt_m:real speed_mps:real heading_deg:real {_ECHO} platform:string"
    ),
    "coastal_radar": _columns(f"{_RADAR} sog_kn:real cog_deg:real {_ECHO} range_nm:real"),
}

# What `playhead laps` sends.
LAP_COLUMNS = _columns(
    "driver_id:string race_id:string lap_number:int lap_time:real compound:string tyre_life:int "
    "ingested_at:datetime"
)
