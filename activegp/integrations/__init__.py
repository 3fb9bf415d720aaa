"""Our strategies in other frameworks' interfaces, and pools on Ray. Each needs its own extra."""
