"""Translates openCypher to GQL."""
