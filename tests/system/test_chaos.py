"""The short form of `make chaos`: each fault once. And proof that its audit can fail."""

from contextlib import closing
from copy import deepcopy

import pytest

from benchmarks.chaos import audit, faults, rounds
from benchmarks.chaos.stacks import Embedded, FullStack

LEASE_SECONDS = 2
# These are the same on both stacks. The embedded run, test_sides.py and tests/api/test_webhooks.py have them.
ELSEWHERE = [faults.client_hangs_up, faults.side_killed, faults.receiver_frozen]


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    with closing(Embedded(tmp_path_factory.mktemp("chaos"), LEASE_SECONDS)) as stack:
        return rounds.run(stack, [faults.api_killed, faults.child_killed, faults.client_hangs_up], seed=0)


def restarted_by(outcome):
    return {done.fault for done in outcome.rounds if done.job_restarted}


def test_the_embedded_server_keeps_its_promises(embedded):
    assert embedded.violations == []
    assert restarted_by(embedded) >= {"api_killed", "child_killed"}
    (struck,) = [done for done in embedded.rounds if done.fault == "child_killed"]
    assert struck.recovery_seconds < struck.queue_recovery_seconds


def test_the_full_stack_keeps_its_promises(tmp_path):
    with closing(FullStack(tmp_path, LEASE_SECONDS)) as stack:
        outcome = rounds.run(stack, [fault for fault in faults.ON_FULL_STACK if fault not in ELSEWHERE], seed=0)
    assert outcome.violations == []
    assert restarted_by(outcome) >= {"child_killed", "worker_killed", "workers_race_to_finish"}


def first_upload_is(outcome):
    return lambda ledger, _: setattr(ledger.uploads[0], "outcome", outcome)


HARM = {
    "were lost": lambda _, sets: sets["round-1"].cascades.pop(0),
    "doubled or changed": lambda _, sets: sets["round-1"].cascades.append(sets["round-1"].cascades[0]),
    "half stored": lambda ledger, sets: (first_upload_is("unknown")(ledger, sets), sets["round-1"].cascades.pop(0)),
    "never sent in full": first_upload_is("abandoned"),
    "totals differ": lambda _, sets: sets["default"].totals.update(events=1),
    "is gone": lambda _, sets: sets["default"].jobs.pop(),
    "never ended": lambda _, sets: sets["default"].jobs[0].update(state="running"),
    "should have succeeded": lambda _, sets: sets["default"].jobs[0].update(state="failed"),
    "changed after it had ended": lambda _, sets: sets["default"].jobs[0].update(finished_at="later"),
    "one to one": lambda _, sets: sets["default"].models.append(sets["default"].models[0]),
    "count from 1": lambda _, sets: sets["default"].models.pop(),
    "different models": lambda _, sets: sets["default"].curves[2].append(0),
    "never announced": lambda ledger, _: ledger.announcements.popitem(),
    "under two ids": lambda ledger, _: ledger.announcements.update(again=next(iter(ledger.announcements.values()))),
    "a 500": lambda ledger, _: ledger.server_errors.append("GET /jobs"),
}


@pytest.mark.parametrize("complaint", HARM)
def test_the_audit_notices(embedded, complaint):
    ledger, stored = deepcopy((embedded.ledger, embedded.stored))
    HARM[complaint](ledger, stored)
    assert complaint in " ".join(audit.violations(ledger, stored))
