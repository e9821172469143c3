"""The benchmark and the profiles. docs/performance.md describes the method."""
