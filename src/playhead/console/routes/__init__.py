"""The routes under /api/v1, a module for each thing that they act on."""
