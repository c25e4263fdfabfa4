"""Graph algorithms: the built-in ones against NetworKit and igraph, and procedures against loops in C++."""
