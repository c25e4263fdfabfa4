"""Translates the graph queries and graph definitions of GoogleSQL to GQL."""
