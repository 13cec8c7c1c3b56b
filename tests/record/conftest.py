from tests.targets.conftest import notices

__all__ = ["notices"]
