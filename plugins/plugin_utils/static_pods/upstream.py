"""Upstream facts, from data/static_pods.yml."""

from ..data_files import load

UPSTREAM = load("static_pods.yml")
