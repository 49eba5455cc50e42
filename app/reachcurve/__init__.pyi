"""The public Python surface (docs/library.md). Everything in submodules may change."""

from .cascade import Cascade as Cascade
from .client import Client as Client
from .client.errors import AccessDenied as AccessDenied
from .client.errors import JobFailed as JobFailed
from .client.errors import Unavailable as Unavailable
from .errors import Busy as Busy
from .errors import Conflict as Conflict
from .errors import InvalidInput as InvalidInput
from .errors import NotFound as NotFound
from .errors import ReachcurveError as ReachcurveError
from .errors import TooLarge as TooLarge
from .errors import UnknownSource as UnknownSource
from .formats.files import read_cascades as read_cascades
from .formats.files import read_costs as read_costs
from .formats.files import read_sources as read_sources
from .formats.report.html import html_report as html_report
from .formats.times import parse_duration as parse_duration
from .learning.learner import Learner as Learner
from .learning.learner import TCoverageLearner as TCoverageLearner
from .model.model import Model as Model
from .model.weights_file import load_model as load_model
from .model.weights_file import save_model as save_model
from .planning.contributions.account import contributions as contributions
from .planning.evaluation import evaluate_plan as evaluate_plan
from .planning.frontier import plan_frontier as plan_frontier
from .planning.overlap import find_overlap as find_overlap
from .planning.plan import select_seeds as select_seeds
from .planning.spend.allocation import allocate_budget as allocate_budget
from .planning.spend.responses import response_curves as response_curves
from .schemas.layout import Ambiguous as Ambiguous
from .schemas.layout import Layout as Layout
from .track_record.accuracy import accuracy as accuracy
from .track_record.replay import backtest as backtest

__version__: str
from .learning.settings import Experiment as Experiment
