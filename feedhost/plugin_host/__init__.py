"""Plugin processes, and the registry that the rest of feedhost calls them through."""
