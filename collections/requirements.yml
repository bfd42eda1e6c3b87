---
# AWX installs this when it syncs the repository as a project, which puts the collection itself on the path.
collections:
  - source: .
    type: dir
