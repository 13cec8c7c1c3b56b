"""`playhead kql`."""

from playhead.cli.app import show
from playhead.cli.flags import CliInput, command
from playhead.cli.progress import Progress
from playhead.cli.targets import chosen_identity
from playhead.core.errors import BadInput
from playhead.core.options import IdentityOptions, LoadOptions, ReplayOptions, ShapeOptions
from playhead.kql.options import KqlOptions


@command(
    {
        "Scenario": LoadOptions,
        "Shape": ShapeOptions,
        "Route": KqlOptions,
        "Storage": IdentityOptions,
    }
)
def kql_command(given: CliInput) -> None:
    """Print the KQL tables, mappings, views and routing for a scenario, typed from all its data.

    Example: playhead kql --scenario 01-ais-dark-near-cable --route landing
    """
    options = given.build(KqlOptions)
    show(_for_laps(given, options) if options.laps else _for_scenario(given, options))


def _for_scenario(given: CliInput, options: KqlOptions) -> str:
    replay = ReplayOptions.of(given.build(LoadOptions), given.build(ShapeOptions))

    from playhead.kql.script import kql_script
    from playhead.kql.tables import tables_of
    from playhead.stages import prepare

    timeline = prepare(replay, chosen_identity(given), Progress().loading).timeline
    return kql_script(timeline.catalogue.scenario, tables_of(timeline), options)


def _for_laps(given: CliInput, options: KqlOptions) -> str:
    for option in given.flags.keys() - KqlOptions.model_fields.keys():
        raise BadInput("does not go with --laps, whose table is always the same.", option=option)

    from playhead.kql.known import LAP_COLUMNS
    from playhead.kql.script import kql_script
    from playhead.kql.tables import table_with
    from playhead.laps.load import LAPS

    return kql_script("playhead laps", [table_with(LAPS, LAP_COLUMNS)], options)
