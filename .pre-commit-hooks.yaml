- id: memloop-doctor
  name: memloop doctor --check
  description: Fail on a damaged line or a secret in .learnings/.
  entry: memloop doctor --check
  language: python
  files: ^\.learnings/
  pass_filenames: false
