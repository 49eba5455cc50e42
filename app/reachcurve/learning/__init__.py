"""From cascades to a model. The data flows through `data`, `marginals`, `candidates`, `selection` and `uncertainty`."""
