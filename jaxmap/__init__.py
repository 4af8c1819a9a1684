"""Bayesian genetic linkage maps from noisy genotypes.

Names are imported on first use, so that `jaxmap --help` does not wait for JAX.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "fit": "pipeline",
    "fit_many": "batch",
    "Fit": "fitted.fit",
    "load": "fitted.fit",
    "Genotypes": "genotypes",
    "InputError": "errors",
    "RosaPrior": "rosa.prior",
    "framework": "results.order_queries",
    "precedes": "results.order_queries",
    "fractions_given_order": "results.order_queries",
    "order_probabilities": "results.order_queries",
    "pc_stable": "graph.skeleton",
    "graph_markers": "marker_graph.build",
    "MarkerGraph": "marker_graph.result",
    "Population": "simulation.population",
    "simulate": "simulation.population",
    "read": "formats",
    "as_genotypes": "formats.arrays",
    "inspect": "inspection.checks",
    "curate": "curation.curate",
    "place": "curation.place",
    "compare": "assembly.comparison",
    "plot": "figures.paper",
    "export": "exports",
    "write": "exports",
    "prepare": "ecosystem.model",
    "init": "ecosystem.steps",
    "step": "ecosystem.steps",
    "MapKernel": "ecosystem.kernel",
    "measure": "ecosystem.traces",
    "to_arviz": "ecosystem.traces",
    "log_likelihood": "ecosystem.likelihood",
    "maximum_likelihood": "ecosystem.likelihood",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'jaxmap' has no attribute {name!r}")
    return getattr(import_module(f"jaxmap.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
