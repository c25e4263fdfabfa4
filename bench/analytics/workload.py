"""The cases: Sheaf's statement for each, and what its answer must share with a peer's."""

from dataclasses import dataclass
from enum import StrEnum

ITERATIONS = 20
LABEL_ITERATIONS = 10
WALK_STEPS = 1_000_000

# The statements return a few figures that sum the result up.
FROM_SOURCE = "MATCH (s:V {id: $source})"
DEPTHS = "YIELD depth RETURN count(*), sum(depth)"
DISTANCES = "YIELD distance RETURN count(*), sum(distance)"
SCORES = "YIELD score RETURN sum(score * score), max(score)"
COMPONENTS = "YIELD component RETURN count(DISTINCT component)"
COMMUNITIES = "YIELD node, community RETURN node.id, community"


class Group(StrEnum):
    MAIN = "main"
    OTHER = "other"
    WRITTEN = "written"


class Check(StrEnum):
    FIGURES = "figures"
    MODULARITY = "modularity"  # Of the communities, which Sheaf returns whole. It must be as high as the peer's.
    SHOWN_MODULARITY = "shown modularity"  # The engines' rules differ, so neither is wrong.


@dataclass(frozen=True)
class Case:
    group: Group
    name: str
    statement: str
    check: Check = Check.FIGURES
    halvings: int = 0  # Of the number of nodes, to keep the peers' runs short.
    acyclic: bool = False

    @property
    def title(self) -> str:
        return f"{self.group}/{self.name}"


CASES = (
    Case(Group.MAIN, "bfs", f"{FROM_SOURCE} CALL algo.bfs(s, {{edges: 'E'}}) {DEPTHS}"),
    Case(
        Group.MAIN,
        "shortest_paths",
        f"{FROM_SOURCE} CALL algo.shortest_paths(s, {{edges: 'E', weight: 'w'}}) {DISTANCES}",
    ),
    Case(
        Group.MAIN, "pagerank", f"CALL algo.pagerank({{edges: 'E', iterations: {ITERATIONS}, tolerance: 0}}) {SCORES}"
    ),
    Case(Group.MAIN, "components", f"CALL algo.wcc({{edges: 'E'}}) {COMPONENTS}"),
    Case(Group.MAIN, "triangles", "CALL algo.triangles({edges: 'E'}) YIELD triangles RETURN sum(triangles)"),
    Case(Group.OTHER, "strong_components", f"CALL algo.scc({{edges: 'E'}}) {COMPONENTS}"),
    Case(Group.OTHER, "kcore", "CALL algo.kcore({edges: 'E'}) YIELD core RETURN sum(core), max(core)"),
    Case(
        Group.OTHER,
        "random_walk",
        f"{FROM_SOURCE} CALL algo.random_walk(s, {{edges: 'E', direction: 'both', steps: {WALK_STEPS}}})"
        " YIELD walk RETURN size(walk)",
    ),
    Case(
        Group.OTHER,
        "personalized_pagerank",
        f"{FROM_SOURCE} CALL algo.pagerank({{edges: 'E', sources: [s], iterations: 1000, tolerance: 1e-10}}) {SCORES}",
        halvings=2,
    ),
    Case(
        Group.OTHER,
        "clustering",
        "CALL algo.clustering_coefficient({edges: 'E'}) YIELD coefficient RETURN sum(coefficient)",
        halvings=2,
    ),
    Case(
        Group.OTHER,
        "label_propagation",
        f"CALL algo.label_propagation({{edges: 'E', iterations: {LABEL_ITERATIONS}}}) {COMMUNITIES}",
        Check.SHOWN_MODULARITY,
        halvings=2,
    ),
    Case(Group.OTHER, "louvain", f"CALL algo.louvain({{edges: 'E'}}) {COMMUNITIES}", Check.MODULARITY, halvings=2),
    Case(Group.OTHER, "leiden", f"CALL algo.leiden({{edges: 'E'}}) {COMMUNITIES}", Check.MODULARITY, halvings=2),
    Case(
        Group.OTHER,
        "jaccard",
        "MATCH (a:V)-[:E]->(b:V) CALL algo.jaccard(a, b, {edges: 'E'}) YIELD similarity RETURN avg(similarity)",
        halvings=4,
    ),
    Case(
        Group.OTHER,
        "betweenness",
        "CALL algo.betweenness({edges: 'E'}) YIELD score RETURN sum(score), max(score)",
        halvings=8,
    ),
    Case(
        Group.OTHER,
        "topological_sort",
        "CALL algo.topological_sort({edges: 'E'}) YIELD position RETURN count(*), max(position)",
        halvings=2,
        acyclic=True,
    ),
    Case(Group.WRITTEN, "pagerank", f"CALL my_pagerank({ITERATIONS}) {SCORES}"),
    Case(Group.WRITTEN, "bfs", f"{FROM_SOURCE} CALL my_bfs(s) {DEPTHS}"),
    Case(Group.WRITTEN, "shortest_paths", f"{FROM_SOURCE} CALL my_shortest_paths(s) {DISTANCES}"),
    Case(Group.WRITTEN, "components", "CALL my_components() YIELD component RETURN count(*), sum(component)"),
)
