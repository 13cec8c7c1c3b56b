"""The words that KQL reads as its own in queries or commands, in lower case."""

_WORDS = """
access accumulate alias and anomalychart application areachart as asc bagexpansion barchart
best_effort between bin bin_legacy blockedprincipals bool boolean by byte bytes cachingpolicy
callout callouts callstacks cancel card char clusteradmin columnchart concurrency configuration
consume container containers contains contains_cs containscs count cycles database dataexport
dataformat datascope datasize datastats datatable date datetime datetime_pattern days decimal
declare decodeblocks default desc dimensions disabled distinct double dryrun dynamic earliest edges
empty enabled encodingpolicy endswith endswith_cs entity_group evaluate exclude expandoutput
expired_tables_cleanup extend extent_tags_retention extentsize external_data externaldata facet
false filesystem filter find first flags float follower for force_remote fork format_datetime from
gb getschema graph graph_query graph_shards graph_snapshots_drop_by_retention
graph_snapshots_optimize guid harddelete hardretention has has_all has_any has_cs hasprefix
hasprefix_cs hassuffix hassuffix_cs hot_window hotcache id identity in include
inline_external_table int int16 int32 int64 int8 invoke isfuzzy join journal kind ladderchart last
latest let like likecs limit linechart long lookup matches materialize mb mdm missing mvapply
mvexpand network nodes nooptimization notcontains notcontainscs notlike notlikecs null nulls of on
optional or order others output pack parse partition pathformat pattern piechart pivotchart plotly
print project queries query_parameters query_results range real recoverability reduce regex relaxed
render restrict restricted_view_access row_level_security rowstore rowstore_references
rowstore_sealinfo rowstorepolicy rowstores sample scan scatterchart seal seals search serialize set
shards shuffle simple snapshot_indexing softdelete softretention sort sql stackedareachart
startofday startofmonth startofweek startofyear startswith startswith_cs statistics step
stored_query_result stored_query_results storedqueryresultcontainers string summarize tablepurge
take time timechart timeline timepivot timespan title to top toscalar totable transactions treemap
trim true typeof uint uint16 uint32 uint64 uint8 ulong union uniqueid unrestrictedviewers until
unused utilization uuid verbose view viewers views violations where with with_itemindex
with_match_id with_node_id with_source with_step_name withsource writeaheadlog
"""
KEYWORDS = frozenset(_WORDS.split())
