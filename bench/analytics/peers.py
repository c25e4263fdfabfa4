"""NetworKit and igraph. Their graphs are built before the clock starts, and results summed up after it stops."""

import functools
import importlib
import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bench.analytics.contender import Contender, Form
from bench.analytics.graphs import Graph
from bench.analytics.workload import ITERATIONS, LABEL_ITERATIONS, WALK_STEPS, Case

Forms = dict[str, Form]

# igraph's PageRank runs until it converges, so it only comes near the scores after a fixed number of iterations.
CONVERGED_TOLERANCE = 0.02


def reached(distances: Sequence[float]) -> list[float]:
    finite = np.array(distances)[np.array(distances) < 1e300]
    return [len(finite), finite.sum()]


def squares_and_highest(scores: Sequence[float]) -> list[float]:
    return [np.dot(scores, scores), max(scores)]


def total_and_highest(values: Sequence[float]) -> list[float]:
    return [sum(values), max(values)]


def count_and_last(order: Sequence[int]) -> list[float]:
    return [len(set(order)), len(order) - 1]


class Library(Contender):
    """Has a method for each case that it can compute, named as the case is."""

    def __init__(self, graph: Graph, threads: int) -> None:
        super().__init__(graph, threads)
        self.library = importlib.import_module(self.package)

    def forms(self, case: Case) -> Forms:
        method: Callable[[], Forms] = getattr(self, case.name, dict)
        return method()

    def triangles_from(self, coefficients: Sequence[float]) -> list[float]:
        edges = self.graph.undirected_edges()
        degrees = np.bincount(np.append(edges.sources, edges.targets), minlength=self.graph.node_count)
        return [np.dot(coefficients, degrees * (degrees - 1) / 2)]


class NetworKit(Library):
    package = "networkit"

    def __init__(self, graph: Graph, threads: int) -> None:
        super().__init__(graph, threads)
        self.library.setNumberOfThreads(threads)

    @functools.cached_property
    def directed(self) -> Any:
        edges = self.graph.edges()
        return self.library.GraphFromCoo((edges.sources, edges.targets), self.graph.node_count, directed=True)

    @functools.cached_property
    def weighted(self) -> Any:
        edges = self.graph.edges()
        entries = (edges.weights, (edges.sources, edges.targets))
        return self.library.GraphFromCoo(entries, self.graph.node_count, weighted=True, directed=True)

    @functools.cached_property
    def undirected(self) -> Any:
        edges = self.graph.undirected_edges()
        return self.library.GraphFromCoo((edges.sources, edges.targets), self.graph.node_count)

    @staticmethod
    def form(kind: Any, read: Callable[[Any], Sequence[float]], *arguments: object, **options: object) -> Forms:
        return {kind.__name__: Form(lambda: kind(*arguments, **options).run(), read)}

    def search(self, kind: Any, graph: Any) -> Forms:
        return self.form(kind, lambda done: reached(done.getDistances()), graph, self.graph.source, storePaths=False)

    def count_components(self, kind: Any, graph: Any) -> Forms:
        return self.form(kind, lambda done: [done.numberOfComponents()], graph)

    def communities(self, kind: Any, **options: object) -> Forms:
        return self.form(kind, lambda done: done.getPartition().getVector(), self.undirected, **options)

    def bfs(self) -> Forms:
        return self.search(self.library.distance.BFS, self.directed)

    def shortest_paths(self) -> Forms:
        return self.search(self.library.distance.Dijkstra, self.weighted)

    def pagerank(self) -> Forms:
        centrality, graph = self.library.centrality, self.directed

        def run() -> Any:
            ranks = centrality.PageRank(graph, tol=0, distributeSinks=centrality.SinkHandling.DistributeSinks)
            ranks.maxIterations = ITERATIONS
            return ranks.run()

        return {"PageRank": Form(run, lambda done: squares_and_highest(done.scores()))}

    def components(self) -> Forms:
        serial = self.count_components(self.library.components.ConnectedComponents, self.undirected)
        return serial | self.count_components(self.library.components.ParallelConnectedComponents, self.undirected)

    def triangles(self) -> Forms:
        """Through the coefficients, which is faster than either of its ways to count the triangles of each edge."""
        kind = self.library.centrality.LocalClusteringCoefficient
        return self.form(kind, lambda done: self.triangles_from(done.scores()), self.undirected, turbo=True)

    def strong_components(self) -> Forms:
        return self.count_components(self.library.components.StronglyConnectedComponents, self.directed)

    def kcore(self) -> Forms:
        kind = self.library.centrality.CoreDecomposition
        return self.form(kind, lambda done: total_and_highest(done.scores()), self.undirected)

    def clustering(self) -> Forms:
        kind = self.library.centrality.LocalClusteringCoefficient
        return self.form(kind, lambda done: [sum(done.scores())], self.undirected, turbo=True)

    def label_propagation(self) -> Forms:
        return self.communities(self.library.community.PLP, maxIterations=LABEL_ITERATIONS)

    def louvain(self) -> Forms:
        return self.communities(self.library.community.PLM)

    def leiden(self) -> Forms:
        return self.communities(self.library.community.ParallelLeiden)

    def jaccard(self) -> Forms:
        graph = self.undirected
        graph.indexEdges()

        def run() -> Any:
            triangles = self.library.sparsification.ChibaNishizekiTriangleEdgeScore(graph).run().scores()
            return self.library.distance.JaccardSimilarityAttributizer(graph, triangles).getAttribute()

        return {"JaccardSimilarityAttributizer": Form(run, lambda similarities: [np.mean(similarities)])}

    def betweenness(self) -> Forms:
        kind = self.library.centrality.Betweenness
        return self.form(kind, lambda done: total_and_highest(done.scores()), self.directed)

    def topological_sort(self) -> Forms:
        run = functools.partial(self.library.graphtools.topologicalSort, self.directed)
        return {"topologicalSort": Form(run, count_and_last)}


class IGraph(Library):
    package = "igraph"

    def __init__(self, graph: Graph, threads: int) -> None:
        os.environ["OMP_NUM_THREADS"] = str(threads)
        super().__init__(graph, threads)
        self.library.set_random_number_generator(None)  # Its own, in place of calls to Python's.

    @functools.cached_property
    def directed(self) -> Any:
        edges = self.graph.edges()
        pairs = zip(edges.sources.tolist(), edges.targets.tolist(), strict=True)
        return self.library.Graph(self.graph.node_count, pairs, directed=True)

    @functools.cached_property
    def undirected(self) -> Any:
        edges = self.graph.undirected_edges()
        pairs = zip(edges.sources.tolist(), edges.targets.tolist(), strict=True)
        return self.library.Graph(self.graph.node_count, pairs)

    @functools.cached_property
    def weights(self) -> object:
        return self.graph.edges().weights.tolist()

    @staticmethod
    def form(method: Any, read: Callable[[Any], Sequence[float]], *arguments: object, **options: object) -> Forms:
        return {method.__name__: Form(functools.partial(method, *arguments, **options), read)}

    def bfs(self) -> Forms:
        return self.form(self.directed.distances, lambda rows: reached(rows[0]), self.graph.source)

    def shortest_paths(self) -> Forms:
        return self.form(self.directed.distances, lambda rows: reached(rows[0]), self.graph.source, None, self.weights)

    def pagerank(self) -> Forms:
        return {"pagerank": Form(self.directed.pagerank, squares_and_highest, CONVERGED_TOLERANCE)}

    def personalized_pagerank(self) -> Forms:
        return self.form(self.directed.personalized_pagerank, squares_and_highest, reset_vertices=self.graph.source)

    def components(self) -> Forms:
        return self.count_components(self.undirected, "weak")

    def strong_components(self) -> Forms:
        return self.count_components(self.directed, "strong")

    def count_components(self, graph: Any, mode: str) -> Forms:
        """The base class leaves out the wrapping of the result, which is in Python."""
        return self.form(self.library.GraphBase.connected_components, lambda labels: [max(labels) + 1], graph, mode)

    def triangles(self) -> Forms:
        return self.form(self.undirected.transitivity_local_undirected, self.triangles_from, mode="zero")

    def kcore(self) -> Forms:
        return self.form(self.undirected.coreness, total_and_highest)

    def clustering(self) -> Forms:
        return self.form(self.undirected.transitivity_local_undirected, lambda values: [sum(values)], mode="zero")

    def random_walk(self) -> Forms:
        return self.form(self.undirected.random_walk, lambda walk: [len(walk)], self.graph.source, WALK_STEPS)

    def label_propagation(self) -> Forms:
        return self.form(self.undirected.community_label_propagation, lambda found: found.membership)

    def louvain(self) -> Forms:
        return self.form(self.undirected.community_multilevel, lambda found: found.membership)

    def leiden(self) -> Forms:
        return self.form(self.undirected.community_leiden, lambda found: found.membership, "modularity")

    def jaccard(self) -> Forms:
        pairs = self.undirected.get_edgelist()
        return self.form(self.undirected.similarity_jaccard, lambda values: [np.mean(values)], pairs=pairs, loops=False)

    def betweenness(self) -> Forms:
        return self.form(self.directed.betweenness, total_and_highest)

    def topological_sort(self) -> Forms:
        return self.form(self.directed.topological_sorting, count_and_last)
