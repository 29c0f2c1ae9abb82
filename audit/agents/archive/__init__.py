"""The archive family: `cells` tells situations apart, `store` keeps them, `agent` explores."""
