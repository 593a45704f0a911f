"""Views of routers and cascades."""
