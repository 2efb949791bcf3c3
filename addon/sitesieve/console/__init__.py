"""The web console: server-rendered pages over the review workflow, the engine and the models."""
