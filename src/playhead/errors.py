"""The errors that users see. Each says where, what, and what to do next."""


class PlayheadError(Exception):
    """An error whose message is the whole story, so it is shown without a traceback."""

    exit_code = 1


class BadInput(PlayheadError):
    """The data or the options are wrong. Running again unchanged cannot help."""

    exit_code = 2


class DeliveryFailed(PlayheadError):
    """The target did not take the events, and retrying has been given up."""


class PassingError(PlayheadError):
    """A failure that may go away by itself. A sink raises it to ask for a retry."""

    def __init__(self, message: str, *, wait: float = 0.0, throttled: bool = False) -> None:
        super().__init__(message)
        self.wait = wait
        self.throttled = throttled


class ReaderGone(PlayheadError):
    """Whoever read stdout has closed it, as `head` does."""

    exit_code = 0
