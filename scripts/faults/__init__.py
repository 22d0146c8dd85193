"""Fault injection: process crashes and oversized inputs."""
