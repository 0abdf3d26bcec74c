"""The dashboard: fixed pages in assets/, and the data that they load as scripts."""
