"""A backfill without Prefect: the plan and the record are the real ones."""

import json

from playhead import api, stages
from playhead.backfill.ledger import Ledger
from playhead.backfill.options import BackfillOptions
from playhead.backfill.plan import Plan
from tests.engine.support import Memory, strict_json, target_of


class Nights:
    def __init__(self, variables=None, name="memory"):
        self.variables, self.name = {} if variables is None else variables, name

    def _write(self, name, page):
        assert len(json.dumps(page)) <= 5000
        self.variables[name] = json.loads(json.dumps(page))

    def plan(self, folder, **options):
        options = BackfillOptions(scenario=str(folder), **{"end": "2030-01-01"} | options)
        target = target_of(Memory(), self.name)
        self.ledger = Ledger(folder.name, target, self.variables.get, self._write)
        self.loaded = api.load(
            api.ReplayOptions.of(options), decisions=self.ledger.pinned(options.force), growing=True
        )
        window = stages.window(api.merge(self.loaded), zone=options.slice_timezone)
        return Plan(window, self.ledger, options)

    def lines(self, folder, **options):
        """What one night sends."""
        plan, sink = self.plan(folder, **options), Memory()
        self.ledger.keep_decisions(self.loaded.decisions)
        self.ledger.add(plan.migrated())
        for piece in plan.to_send:
            receipt = api.send(api.pace(plan.window_of(piece)), target_of(sink, self.name)).receipt
            self.ledger.add(plan.entries_for(piece, receipt.began, receipt.ended, False))
        return sink.lines

    def __call__(self, folder, field="n", **options):
        return [strict_json(line)[field] for line in self.lines(folder, **options)]
