"""Read-only routes over a folder of runs and a register, for the page's Runs view."""

from audit.server.views.router import views_router

__all__ = ["views_router"]
