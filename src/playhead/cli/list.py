"""`playhead list`."""

from playhead.cli.app import show
from playhead.cli.flags import CliInput, command
from playhead.cli.json_output import JSON_FLAG, as_json, wants_json
from playhead.cli.targets import chosen_identity
from playhead.core.options import FolderOptions, IdentityOptions


@command({"Scenarios": FolderOptions, "Output": JSON_FLAG, "Storage": IdentityOptions})
def list_command(given: CliInput) -> None:
    """List the scenarios, each with its streams, events and length, or what is wrong with it.

    Example: playhead list --scenarios-dir recordings
    """
    folder, is_json = given.build(FolderOptions).scenarios_dir, wants_json(given)

    from playhead.inspection.overview import overviews
    from playhead.inspection.views import list_page
    from playhead.tape.cache import explained

    try:
        found = list(overviews(folder, chosen_identity(given)))
    except OSError as error:
        raise explained(error, folder) from None
    show(as_json(found) if is_json else list_page(found))
