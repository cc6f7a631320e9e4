"""Times feedhost beside its peers. See docs/performance.md."""
