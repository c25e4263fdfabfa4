"""Runs public test suites against the built sheafdb."""
