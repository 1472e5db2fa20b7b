"""A batch of graphs and its few fast primitives, written once for every device."""

from pas_pipeline.graph.edges import Edges
from pas_pipeline.graph.graph import Graph, Topology
from pas_pipeline.graph.segments import Segments

__all__ = ["Edges", "Graph", "Segments", "Topology"]
