"""Clients for the services that benchyard talks to."""
