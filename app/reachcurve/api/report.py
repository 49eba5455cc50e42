"""The report, which is the one answer that is a page."""

from typing import Annotated, Any

from fastapi import Body
from fastapi.responses import HTMLResponse

from reachcurve.api import examples, guards
from reachcurve.api.context import Dataset, ModelVersion, Use, takes
from reachcurve.formats.report.html import POLICY
from reachcurve.schemas.fields import DEFAULT_DATASET
from reachcurve.schemas.flat import flat_fields, request_of
from reachcurve.schemas.report import PATH, ReportRequest
from reachcurve.service import report as reports

router = guards.router("Plans")

_HEADERS = {"Content-Security-Policy": POLICY, "Content-Disposition": 'inline; filename="report.html"'}
_FLAT = tuple(flat.name for flat in flat_fields(ReportRequest) if flat.name != "limits")  # which only a body can hold


@router.get(PATH, response_class=HTMLResponse, description=ReportRequest.__doc__)
@guards.heavy
@takes(ReportRequest, only=_FLAT)
def report(use: Use, dataset: Dataset = DEFAULT_DATASET, model: ModelVersion = None, **given: Any) -> HTMLResponse:
    return report_from_a_body(use, request_of(ReportRequest, given), dataset, model)


@router.post(PATH, response_class=HTMLResponse)
@guards.heavy
def report_from_a_body(
    use: Use,
    asked: Annotated[ReportRequest, Body(openapi_examples=examples.example({"k": 2}))],
    dataset: Dataset = DEFAULT_DATASET,
    model: ModelVersion = None,
) -> HTMLResponse:
    """The same, for a split's `limits` or a long table of costs."""
    served = use.registry.load(dataset, model)
    return HTMLResponse(reports.of_version(use.database, dataset, served, asked), headers=_HEADERS)
