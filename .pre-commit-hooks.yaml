# The guard reads the index itself, so it sees staged bytes, links and deleted decisions.
- id: audit-guard
  name: audit guard
  description: Refuses ROMs, saves, weights, recordings, credentials and private paths, by content.
  entry: audit guard --staged
  language: python
  always_run: true
  pass_filenames: false
  stages: [pre-commit, pre-merge-commit, manual]
  minimum_pre_commit_version: "3.2.0"
