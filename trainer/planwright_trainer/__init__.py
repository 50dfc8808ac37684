"""Trains a language model to drive planwright's search: a thin layer on TRL and PEFT."""
