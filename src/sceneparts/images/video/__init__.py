"""Frames of a video, upright and with their true times, through PyAV."""

from sceneparts.images.kinds import is_video
from sceneparts.images.video.container import video_tags
from sceneparts.images.video.sampling import DEFAULT_FPS, check_fps, frame_at, frames, spread_frames

__all__ = ["DEFAULT_FPS", "check_fps", "frame_at", "frames", "is_video", "spread_frames", "video_tags"]
