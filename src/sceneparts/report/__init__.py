"""Results as pictures: `draw` for Python and notebooks, and `sections` of self-contained pages."""

from sceneparts.report.figures import draw
from sceneparts.report.page import check_destination, write_page, write_tables

__all__ = ["check_destination", "draw", "sections", "write_page", "write_tables"]
