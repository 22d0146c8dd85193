"""Application-wide request hooks, and the per-route policy that configures them."""
