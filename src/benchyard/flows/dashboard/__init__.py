"""Reading a store for the dashboard."""
