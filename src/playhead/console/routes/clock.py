"""Reading and setting the external clock."""

from fastapi import APIRouter

from playhead.console.clock import ClockMessage, ClockState
from playhead.console.service import Service

router = APIRouter(tags=["Clock"])


@router.get("/clock")
def get_clock(service: Service) -> ClockState:
    return service.clock.state()


@router.post("/clock")
def set_clock(message: ClockMessage, service: Service) -> ClockState:
    """Every play that follows the clock obeys at once."""
    service.clock.set(message, "rest")
    return service.clock.state()
