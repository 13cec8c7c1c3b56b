from tests.messages.conftest import no_wait_for_writers
from tests.targets.conftest import notices

__all__ = ["no_wait_for_writers", "notices"]
