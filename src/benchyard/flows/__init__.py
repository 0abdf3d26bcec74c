"""The steps that join formats, runner, store, services and analysis, by subject."""
