"""Corpora, fitting the SVM and the gate, evaluation and retraining."""
