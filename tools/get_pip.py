"""Stands in for the script that ansible-test would download to put pip in its environments, so that a package index is enough."""

import subprocess
import sys

subprocess.run([sys.executable, "-m", "ensurepip"], check=True)
subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", *[word for word in sys.argv if word.startswith("pip==")]], check=True)
