"""The commands for a data set's rule for retraining."""

from typing import Annotated

import typer

from reachcurve.cli.flags import AsJson, Flags, report
from reachcurve.cli.terminal import say
from reachcurve.client import Client
from reachcurve.figures import counted
from reachcurve.notices import quote
from reachcurve.schemas.retraining import FEWEST_NEW_CASCADES, Rule, RuleOut


def retraining_show(*, as_json: AsJson = False, client: Client) -> None:
    """The rule in force, and how near it is to starting a job."""
    report(client.retraining(), as_json, _show)


def retraining_set(
    *,
    rule: Annotated[Rule, Flags()],
    never: Annotated[bool, typer.Option("--never", help="Not even by the server's rule.")] = False,
    as_json: AsJson = False,
    client: Client,
) -> None:
    """Give the data set a rule of its own, in place of any that it had."""
    if never != (rule.after_cascades is None and rule.every is None):
        raise typer.BadParameter("give --after-cascades, --every or both, or else --never")
    report(client.set_retraining(**dict(rule)), as_json, _show)


def retraining_delete(*, client: Client) -> None:
    """Delete the data set's own rule, so that it follows the server's."""
    client.delete_retraining()
    _show(client.retraining())


def _show(rule: RuleOut) -> None:
    by_count = f"after {counted(rule.after_cascades, 'new cascade')}" if rule.after_cascades else None
    when = ", or ".join(filter(None, [by_count, rule.every and f"every {rule.every} if its data has changed"]))
    whose = "its own rule" if rule.own else "the server's rule"
    say(f"By {whose}, {quote(rule.dataset)} is {f'retrained {when}' if when else 'never retrained'}.")
    if not when:
        return
    if rule.every and not rule.promote_untested:
        say(f"No version is promoted until {FEWEST_NEW_CASCADES} new cascades can test it; see --promote-untested.")
    if rule.promoted_version is None:
        say("Retraining begins once a version is in use, whose settings are then kept.")
        return
    since = f"has changed, with {counted(rule.new_cascades, 'new cascade')}" if rule.changed else "has not changed"
    clock = f" The time is up at {rule.next_at:%Y-%m-%d %H:%M} UTC." if rule.next_at else ""
    say(f"Since the last training the data {since}.{clock}")
