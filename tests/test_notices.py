"""Errors and warnings carry their facts wherever they go."""

import pickle

import httpx

import reachcurve as rc
from reachcurve.cli.wording import worded
from reachcurve.client.errors import refusal
from reachcurve.notices import advise, placed


def test_advice_names_its_terms_and_keeps_them_apart():
    message, arguments = placed(
        "line 2", *advise("'{x}' is no date", "Pass {}, or see {}", "times=offsets", "GET /jobs")
    )
    assert message == "line 2: '{x}' is no date. Pass times=offsets, or see GET /jobs"
    assert (arguments["cause"], arguments["terms"]) == ("line 2: '{x}' is no date", ["times=offsets", "GET /jobs"])


def test_an_error_keeps_its_facts_between_processes():
    error = pickle.loads(pickle.dumps(rc.InvalidInput("too low", {"least": 3}, code="low", field="k")))
    assert (str(error), error.arguments, error.code, error.field) == ("too low", {"least": 3}, "low", "k")


def test_the_client_raises_the_facts_of_a_problem():
    problem = {"detail": "too low", "code": "low", "arguments": {"least": 3}}
    assert refusal(httpx.Response(422, json=problem), "the server").arguments == {"least": 3}
    assert refusal(httpx.Response(422, json={"detail": "too low"}), "the server").arguments == {}


def test_the_command_line_puts_flags_into_advice_and_leaves_the_cause_alone():
    said = advise(
        "'time_unit=days' is no date", "Pass {} or {}, or see {}", "time_column=a b", "date_order", "GET /jobs"
    )
    assert worded(*said) == (
        "'time_unit=days' is no date. Pass --time-column 'a b' or --date-order, or see `reachcurve jobs list`"
    )
