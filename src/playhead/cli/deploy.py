"""`playhead deploy`."""

from pydantic import Field

from playhead.cli.app import say
from playhead.cli.flags import CliInput, command
from playhead.core.options import Options
from playhead.core.secrets import redact
from playhead.core.text import listing
from playhead.deployments.environment import point_at_prefect


class DeployOptions(Options):
    pool: str = Field(min_length=1, description="A work pool that exists, of any type.")
    image: str = Field("", description="Image with Playhead in it, for a pool that runs images.")
    only: list[str] = Field(
        [], description="Install only this deployment, such as scenario-loop. Repeatable."
    )


@command({"Where": DeployOptions})
def deploy_command(given: CliInput) -> None:
    """Install the block types and deployments into your own Prefect. It starts nothing.

    PREFECT_API_URL names the server. Deployments that are there already keep their parameters
    and schedules.

    Example: playhead deploy --pool data-team
    """
    options = given.build(DeployOptions)
    api = point_at_prefect()

    from playhead.deployments.install import install

    names = install(options.pool, options.image, options.only)
    say(f"Installed into {redact(api)}, for the pool {options.pool}: {listing(names)}.")
    say("Next: `playhead connect` saves a target, and turns schedules on.")
