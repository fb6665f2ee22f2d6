"""Logistic regression anchored on the questionnaire's score."""
