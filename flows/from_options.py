"""Makes a flow of a function that takes an options model. The model's fields are its form."""

import inspect
import logging
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import copy_context
from typing import Any, TypeVar

from prefect import Flow
from prefect.client.schemas.objects import FlowRun, State
from prefect.context import FlowRunContext
from prefect.exceptions import Abort, ObjectNotFound, Pause
from prefect.logging.loggers import flow_run_logger
from prefect.states import Cancelled, Failed
from pydantic import BaseModel, Field
from pydantic_core import MISSING, PydanticUndefined

from playhead.core.errors import BadInput, Explained, PlayheadError, Refused, as_field
from playhead.core.options import validated
from playhead.core.secrets import refuse_shared_keys
from playhead.deployments.api import prefect_api, retry_api
from playhead.deployments.blocks import TargetBlock
from playhead.deployments.destinations import name_of
from playhead.deployments.forms import Schema, folded, form_of, inputs_of, unfolded
from playhead.deployments.run_controls import BAD_INPUT, NOT_VERIFIED, REFUSED, write_error
from playhead.tasks.checkpoints import forget_checkpoint, own_checkpoint
from playhead.tasks.run_watcher import RunInterrupted, RunWatcher
from playhead.verify import NotVerified

Model = TypeVar("Model", bound=BaseModel)
log = logging.getLogger("playhead")

_FINAL = {BadInput: BAD_INPUT, Refused: REFUSED, NotVerified: NOT_VERIFIED}


class _OptionsFlow(Flow[..., Any]):
    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """What Prefect stores of a call from Python: what was stated, and no block's content."""
        stated = _stated(parameters)
        refuse_shared_keys(stated.values())
        return super().serialize_parameters(
            {
                name: name_of(it) if isinstance(it, TargetBlock) else it
                for name, it in stated.items()
            }
        )


def flow_from(
    model: type[Model], *, first: Sequence[str] = ()
) -> Callable[[Callable[[Model, RunWatcher], State[Any]]], Flow[..., Any]]:
    """`first` names the options at the top of the form, which are never folded away."""
    inputs = inputs_of(model)
    form = form_of(inputs, first)
    required = {name for name, field in model.model_fields.items() if field.is_required()}

    def decorate(function: Callable[[Model, RunWatcher], State[Any]]) -> Flow[..., Any]:
        def run(**given: Any) -> State[Any]:
            context = FlowRunContext.get()
            assert context and context.flow_run
            with _logging_to_the_run(context.flow_run), RunWatcher(context.flow_run) as watcher:
                try:
                    _fold_parameters(watcher.run, form)
                    return function(validated(model, _settled(_stated(given))), watcher)
                except PlayheadError as error:
                    return state_after(error, watcher.run)

        run.__name__, run.__qualname__ = function.__name__, function.__qualname__
        run.__module__, run.__doc__ = function.__module__, inspect.getdoc(function)
        run.__signature__ = _signature(form, required)  # type: ignore[attr-defined]
        # Prefect's own validation would log every parameter beside the wrong one.
        flow = _OptionsFlow(
            run, validate_parameters=False, persist_result=False, on_completion=[tidy_up]
        )
        # The flow has taken its form from that signature. A call may also name a folded option.
        run.__signature__ = _signature(inputs | form, ())  # type: ignore[attr-defined]
        return flow

    return decorate


def tidy_up(flow: Flow[..., Any], flow_run: FlowRun, state: State[Any]) -> None:
    """Only now: a run that dies before it is Completed must still find its checkpoint."""
    forget_checkpoint(own_checkpoint(flow_run.id))


def _signature(inputs: Mapping[str, Schema], required: Collection[str]) -> inspect.Signature:
    return inspect.Signature(
        [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=Field(
                    PydanticUndefined if name in required else MISSING, json_schema_extra=schema
                ),
            )
            for name, schema in inputs.items()
        ]
    )


def _stated(given: Mapping[str, Any]) -> dict[str, Any]:
    flat = unfolded({name: it for name, it in given.items() if it is not MISSING})
    return {name: it for name, it in flat.items() if it not in (PydanticUndefined, None, "")}


def _fold_parameters(run: FlowRun, form: Mapping[str, Schema]) -> None:
    """So that a copy of the run shows every option in its form."""
    if run.deployment_id and (parameters := folded(run.parameters, form)) != run.parameters:
        retry_api(lambda client: client.update_flow_run(run.id, parameters=parameters))


def _settled(stated: dict[str, Any]) -> dict[str, Any]:
    """A form comes with a speed filled in, which a change of its pace leaves behind."""
    if stated.get("pace") in ("asfast", "realtime") and stated.pop("speed", None):
        log.warning("The speed is not used, because the pace is %s.", stated["pace"])
    return stated


def state_after(error: PlayheadError, run: FlowRun) -> State[Any]:
    if not isinstance(error, RunInterrupted):
        with suppress(PlayheadError, ObjectNotFound), prefect_api() as client:
            write_error(client, run.id, error.message)
        name = next((name for kind, name in _FINAL.items() if isinstance(error, kind)), "Failed")
        return Failed(name=name, message=error.worded(as_field), data=error)
    log.info("%s", error)
    if error.state.is_cancelling():
        return Cancelled(message="Cancelled on request. Retry goes on from here.")
    # The run is another's now, so this process leaves without touching its state.
    raise Pause(state=error.state) if error.state.is_paused() else Abort(str(error))


class _ToTheRun(logging.Handler):
    def __init__(self, run: FlowRun) -> None:
        super().__init__()
        self._run, self._context = run, copy_context()

    def emit(self, record: logging.LogRecord) -> None:
        """To the subflow's run, if one is logging. The player's threads have no context."""
        context = FlowRunContext.get()
        logger = flow_run_logger((context and context.flow_run) or self._run)
        self._context.copy().run(logger.log, record.levelno, "%s", record.getMessage())


def _without_traceback(record: logging.LogRecord) -> bool:
    if record.exc_info and isinstance(record.exc_info[1], PlayheadError):
        record.msg, record.args, record.exc_info = str(record.exc_info[1]), (), None
    return True


@contextmanager
def _logging_to_the_run(run: FlowRun) -> Iterator[None]:
    """In the words of the form."""
    before = log.handlers, log.propagate, log.level, Explained.wording
    Explained.wording = as_field
    log.handlers, log.propagate = [_ToTheRun(run)], False
    log.setLevel(logging.INFO)
    for name in ("task_runs", "flow_runs", "engine"):
        logging.getLogger(f"prefect.{name}").addFilter(_without_traceback)
    try:
        yield
    finally:
        log.handlers, log.propagate, level, Explained.wording = before
        log.setLevel(level)
