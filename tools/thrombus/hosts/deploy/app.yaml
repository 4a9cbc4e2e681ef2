%YAML 1.2
---
application:
  title: {name}, for research use only
  version: {version}
  inputFormats: ["file"]
  outputFormats: ["file"]

resources:
  cpu: 2
  gpu: 0
  memory: 6Gi
