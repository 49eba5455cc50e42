"""From an upload to a plan with a client from openapi-python-client, in whose folder it runs."""

import json
import sys

from generated import Client, models
from generated.api.cascades import upload_cascades
from generated.api.curves import influence
from generated.api.models import get_model
from generated.api.plans import seeds_from_a_body
from generated.api.training import get_job, train

api = {"client": Client(sys.argv[1], httpx_args={"trust_env": False}), "dataset": "python"}
cascades = [models.CascadeIn(sources=["a"], events=[1, 2, 3]), models.CascadeIn(sources=["b"], events=[1])]
accepted = upload_cascades.sync(body=cascades, **api).accepted
job = train.sync(body=models.TrainSettingsInput(method=models.TrainSettingsInputMethod.TCOVERAGE, n_features=64), **api)
job = get_job.sync(job.id, wait=60, **api)
model = get_model.sync(job.model_version, **api)
plan = seeds_from_a_body.sync(body=models.SeedsRequest(k=1), **api)
same = abs(influence.sync(source=["a"], t=["3"], **api).influence[0] - plan.influence) < 1e-6
print(json.dumps([accepted, job.state, model.data.cascades, plan.seeds[0].source, same]))
