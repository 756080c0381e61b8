"""Tools for agents: parse, call one use case, and pass on only what the guard released."""
