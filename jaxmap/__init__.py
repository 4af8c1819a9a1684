"""Bayesian genetic linkage maps from noisy genotypes.

Names are imported on first use, so that `jaxmap --help` does not wait for JAX.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "fit": "api.pipeline",
    "fit_many": "api.batch",
    "Fit": "api.fit",
    "load": "api.fit",
    "Genotypes": "genetics.genotypes",
    "InputError": "errors",
    "RosaPrior": "inference.rosa.prior",
    "framework": "results.order_queries",
    "precedes": "results.order_queries",
    "fractions_given_order": "results.order_queries",
    "order_probabilities": "results.order_queries",
    "pc_stable": "graph.skeleton",
    "graph_markers": "api.marker_graph.build",
    "MarkerGraph": "api.marker_graph.result",
    "Population": "simulation.population",
    "simulate": "simulation.population",
    "read": "formats",
    "as_genotypes": "formats.arrays",
    "inspect": "api.inspection.checks",
    "curate": "api.curate",
    "place": "api.place",
    "compare": "api.compare",
    "plot": "report.figures.paper",
    "export": "formats.exports",
    "write": "formats.exports",
    "prepare": "api.ecosystem.model",
    "init": "api.ecosystem.steps",
    "step": "api.ecosystem.steps",
    "MapKernel": "api.ecosystem.kernel",
    "measure": "api.ecosystem.traces",
    "to_arviz": "api.ecosystem.traces",
    "log_likelihood": "api.ecosystem.likelihood",
    "maximum_likelihood": "api.ecosystem.likelihood",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'jaxmap' has no attribute {name!r}")
    return getattr(import_module(f"jaxmap.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
