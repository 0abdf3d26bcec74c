"""The steps of `tests`, some of which `collect` and `dashboard` take too."""
