"""The bundled scenarios. This folder holds data only."""
