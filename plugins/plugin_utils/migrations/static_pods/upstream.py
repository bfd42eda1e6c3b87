"""Upstream facts, from data/static_pods.yml."""

from ...model.data_files import load

UPSTREAM = load("static_pods.yml")
