"""The service's tests train on the same few cascades again and again, so each such fit is done once."""

import hashlib
import pickle

from reachcurve import Learner

_real_fit, _models = Learner.fit, {}


def remembered_fit(learner, cascades, on_progress=lambda _: None, **keywords):
    """Stands in for `Learner.fit`. Only the very same input, in the same order, gets an earlier model."""
    cascades = list(cascades)
    key = hashlib.sha256(pickle.dumps((learner, cascades, keywords))).digest()
    if key not in _models:
        _models[key] = _real_fit(learner, cascades, on_progress, **keywords)
    on_progress(1.0)
    return _models[key]
