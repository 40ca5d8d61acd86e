"""Turns the build into a conda package, an archive and a wheel."""
