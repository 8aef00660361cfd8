repo:
  namespace: talus
  api: v2.0
