"""Finding and decoding photos and video, and reading when and where they were taken."""

from sceneparts.images.decode import Picture, decode, decode_sizes, half_octaves, or_raise, resize, try_photo
from sceneparts.images.finding import class_folders, find_files, find_photos
from sceneparts.images.photo import ImageLike, Photo, as_photo, as_photos

__all__ = [
    "ImageLike",
    "Photo",
    "Picture",
    "as_photo",
    "as_photos",
    "class_folders",
    "decode",
    "decode_sizes",
    "find_files",
    "find_photos",
    "half_octaves",
    "or_raise",
    "resize",
    "try_photo",
]
