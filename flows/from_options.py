"""Makes a flow of a function that takes an options model. The model's fields are its form."""

import inspect
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from prefect import Flow
from prefect.client.schemas.objects import FlowRun, State
from prefect.context import FlowRunContext
from prefect.exceptions import Abort, Pause
from prefect.logging.loggers import flow_run_logger
from prefect.states import Cancelled, Failed
from pydantic import BaseModel, Field
from pydantic_core import MISSING, PydanticUndefined

from playhead.core.errors import BadInput, PlayheadError
from playhead.core.options import validated
from playhead.core.secrets import refuse_shared_keys
from playhead.deployments.blocks import TargetBlock
from playhead.deployments.destinations import reference_to
from playhead.deployments.forms import inputs_of
from playhead.deployments.run_controls import BAD_INPUT
from playhead.tasks.checkpoints import forget_checkpoint, own_checkpoint
from playhead.tasks.run_watcher import RunInterrupted, RunWatcher

Model = TypeVar("Model", bound=BaseModel)
log = logging.getLogger("playhead")


class _OptionsFlow(Flow[..., Any]):
    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """What Prefect stores of a call from Python: what was stated, and no block's content."""
        stated = _stated(parameters)
        refuse_shared_keys(stated.values())
        for name, value in stated.items():
            if isinstance(value, TargetBlock):
                saved = value._block_document_id
                stated[name] = reference_to(saved) if saved else value.target().address
        return super().serialize_parameters(stated)


def flow_from(
    model: type[Model], *, first: Sequence[str] = ()
) -> Callable[[Callable[[Model, RunWatcher], State[Any]]], Flow[..., Any]]:
    """`first` names the options at the top of the form."""

    def decorate(function: Callable[[Model, RunWatcher], State[Any]]) -> Flow[..., Any]:
        def run(**given: Any) -> State[Any]:
            context = FlowRunContext.get()
            assert context and context.flow_run
            with _logging_to_the_run(context.flow_run), RunWatcher(context.flow_run) as watcher:
                try:
                    return function(validated(model, _settled(_stated(given))), watcher)
                except PlayheadError as error:
                    return _state_after(error)

        run.__name__, run.__qualname__ = function.__name__, function.__qualname__
        run.__module__, run.__doc__ = function.__module__, inspect.getdoc(function)
        run.__signature__ = _signature(model, first)  # type: ignore[attr-defined]
        # Prefect's own validation would log every parameter beside the wrong one.
        return _OptionsFlow(
            run, validate_parameters=False, persist_result=False, on_completion=[tidy_up]
        )

    return decorate


def tidy_up(flow: Flow[..., Any], flow_run: FlowRun, state: State[Any]) -> None:
    """Only now: a run that dies before it is Completed must still find its checkpoint."""
    forget_checkpoint(own_checkpoint(flow_run.id))


def _signature(model: type[BaseModel], first: Sequence[str]) -> inspect.Signature:
    inputs, parameters = inputs_of(model), []
    for name in dict.fromkeys([*first, *inputs]):
        default = model.model_fields[name].default
        # The pace is left open, because an endless loop needs one that was stated.
        is_shown = name != "pace" and inputs[name].get("type") != "string"
        if default is not PydanticUndefined and not (default and is_shown):
            default = default if name != "pace" and "enum" in inputs[name] else MISSING
        field = Field(default, json_schema_extra=inputs[name])
        parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=field))
    return inspect.Signature(parameters)


def _stated(given: Mapping[str, Any]) -> dict[str, Any]:
    blanks = (MISSING, PydanticUndefined, None, "")
    return {name: value for name, value in given.items() if value not in blanks}


def _settled(stated: dict[str, Any]) -> dict[str, Any]:
    """A form comes with a speed filled in, which a change of its pace leaves behind."""
    if stated.get("pace") in ("asfast", "realtime") and stated.pop("speed", None):
        log.warning("The speed is not used, because the pace is %s.", stated["pace"])
    return stated


def _state_after(error: PlayheadError) -> State[Any]:
    if not isinstance(error, RunInterrupted):
        name = BAD_INPUT if isinstance(error, BadInput) else "Failed"
        return Failed(name=name, message=str(error), data=error)
    log.info("%s", error)
    if error.state.is_cancelling():
        return Cancelled(message="Cancelled on request. Retry goes on from here.")
    # The run is another's now, so this process leaves without touching its state.
    raise Pause(state=error.state) if error.state.is_paused() else Abort(str(error))


class _ToTheRun(logging.Handler):
    def __init__(self, run: FlowRun) -> None:
        super().__init__()
        self._run = run

    def emit(self, record: logging.LogRecord) -> None:
        flow_run_logger(self._run).log(record.levelno, "%s", record.getMessage())


def _without_traceback(record: logging.LogRecord) -> bool:
    if record.exc_info and isinstance(record.exc_info[1], PlayheadError):
        record.msg, record.args, record.exc_info = "%s", (record.exc_info[1],), None
    return True


@contextmanager
def _logging_to_the_run(run: FlowRun) -> Iterator[None]:
    before = log.handlers, log.propagate, log.level
    log.handlers, log.propagate = [_ToTheRun(run)], False
    log.setLevel(logging.INFO)
    for name in ("task_runs", "flow_runs", "engine"):
        logging.getLogger(f"prefect.{name}").addFilter(_without_traceback)
    try:
        yield
    finally:
        log.handlers, log.propagate, level = before
        log.setLevel(level)
