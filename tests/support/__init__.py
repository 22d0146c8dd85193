"""Harnesses, generated inputs and loopback servers that the tests share."""
