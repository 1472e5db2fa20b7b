"""Pooling architecture search for graph classification.

The names below are the public API. Each loads on first use, so that `--help` needs no torch and
prediction needs neither Ray nor MLflow.
"""

import typing
from importlib import import_module

__version__ = "0.1.1"

_HOMES = {
    "data.assemble": ["assemble"],
    "data.graphset": ["GraphSet"],
    "data.table": ["Table", "read_table"],
    "data.trained": ["Trained"],
    "errors": ["InputError", "RunError"],
    "graph": ["Graph"],
    "hookspecs": ["hookimpl"],
    "model": ["load_model"],
    "ops.base": ["Aggregation", "Clustering", "Clusters", "Merge", "Pooling", "Ranking", "Readout"],
    "ops.pyg": ["pyg_aggregation", "pyg_readout"],
    "runner.run": ["run"],
    "spec.architecture": ["Architecture", "Op", "Slots"],
    "strategies.context": ["Proposal", "SearchContext", "SearchOutcome"],
    "training.metrics": ["Validation"],
    "training.trainer": ["Diverged"],
}

if typing.TYPE_CHECKING:
    from pas_pipeline.data.assemble import assemble as assemble
    from pas_pipeline.data.graphset import GraphSet as GraphSet
    from pas_pipeline.data.table import Table as Table
    from pas_pipeline.data.table import read_table as read_table
    from pas_pipeline.data.trained import Trained as Trained
    from pas_pipeline.errors import InputError as InputError
    from pas_pipeline.errors import RunError as RunError
    from pas_pipeline.graph import Graph as Graph
    from pas_pipeline.hookspecs import hookimpl as hookimpl
    from pas_pipeline.model import load_model as load_model
    from pas_pipeline.ops.base import Aggregation as Aggregation
    from pas_pipeline.ops.base import Clustering as Clustering
    from pas_pipeline.ops.base import Clusters as Clusters
    from pas_pipeline.ops.base import Merge as Merge
    from pas_pipeline.ops.base import Pooling as Pooling
    from pas_pipeline.ops.base import Ranking as Ranking
    from pas_pipeline.ops.base import Readout as Readout
    from pas_pipeline.ops.pyg import pyg_aggregation as pyg_aggregation
    from pas_pipeline.ops.pyg import pyg_readout as pyg_readout
    from pas_pipeline.runner.run import run as run
    from pas_pipeline.spec.architecture import Architecture as Architecture
    from pas_pipeline.spec.architecture import Op as Op
    from pas_pipeline.spec.architecture import Slots as Slots
    from pas_pipeline.strategies.context import Proposal as Proposal
    from pas_pipeline.strategies.context import SearchContext as SearchContext
    from pas_pipeline.strategies.context import SearchOutcome as SearchOutcome
    from pas_pipeline.training.metrics import Validation as Validation
    from pas_pipeline.training.trainer import Diverged as Diverged
else:
    _MODULE_OF = {name: module for module, names in _HOMES.items() for name in names}
    __all__ = list(_MODULE_OF)

    def __getattr__(name: str) -> typing.Any:
        if name not in _MODULE_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)

    def __dir__() -> list[str]:
        return [*globals(), *__all__]
