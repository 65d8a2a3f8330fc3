"""Telling a copy of a photo from another shot, with only the codes that an index stores."""
