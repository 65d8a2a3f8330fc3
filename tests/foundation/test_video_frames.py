"""Videos as cameras, recorders and failed copies leave them."""

from fractions import Fraction

import numpy as np
import pytest
from made_media import number_of, numbered, save_clip

from sceneparts.errors import UnreadablePhotoError
from sceneparts.images import decode
from sceneparts.images.video import frame_at, frames, spread_frames

av = pytest.importorskip("av")


def samples(path, fps=1):
    return [(photo.time, number_of(photo.source)) for photo in frames(path, fps)]


def spread(path):
    return [number_of(decode(photo, 10**6).rgb) for photo in spread_frames(path, 3)]


def packets_of(path):
    with av.open(path) as container:
        return [(packet.pos, packet.size) for packet in container.demux(video=0) if packet.size]


def overwrite(path, start, size):
    with path.open("r+b") as file:
        file.seek(start)
        file.write(b"\xff" * size)


@pytest.mark.parametrize(
    ("name", "codec", "start"),
    [
        ("a.mts", "libx264", 0),
        ("a.ts", "libx264", 300),
        ("a.m2t", "mpeg2video", 9),
        ("a.mpg", "mpeg2video", 0),
    ],
)
def test_joined_clips_run_on_one_clock(tmp_path, name, codec, start):
    path = tmp_path / name
    clips = [save_clip(path, range(n, n + 50), codec, 0 if n else start).read_bytes() for n in (0, 50, 100)]
    path.write_bytes(b"".join(clips))
    assert samples(path, 25) == [(number / 25, number) for number in range(150)]
    wanted = [*range(0, 150, 7), 48, 50, 51, 99, 100, 149]
    assert [number_of(frame_at(path, number / 25)) for number in wanted] == wanted
    assert spread(path) == [0, 50, 100]


def test_appended_matroska_clips_are_not_lost_in_silence(tmp_path):
    path = save_clip(tmp_path / "a.mkv", range(50))
    path.write_bytes(2 * path.read_bytes())
    with pytest.raises(UnreadablePhotoError, match=r"clock starts again after 1\.96 s"):
        samples(path)


@pytest.mark.parametrize("bad", [40, 123])
def test_a_bad_packet_costs_only_its_frame(tmp_path, bad):
    path = save_clip(tmp_path / "a.mp4", range(125))
    overwrite(path, *packets_of(path)[bad])
    assert samples(path) == [(second, 25 * second) for second in range(5)]
    assert len(samples(path, 25)) == 124
    assert number_of(frame_at(path, 3)) == 75


def test_a_long_stretch_of_junk_in_a_transport_stream_is_passed(tmp_path):
    path = save_clip(tmp_path / "a.ts", range(100))
    data, middle = path.read_bytes(), packets_of(path)[60][0]
    path.write_bytes(data[:middle] + bytes(200_000) + data[middle:] + bytes(200_001))
    assert samples(path) == [(second, 25 * second) for second in range(4)]


def test_a_video_whose_second_half_is_blank_is_not_whole(tmp_path):
    path = save_clip(tmp_path / "a.mp4", range(100), movflags="faststart")
    overwrite(path, start := packets_of(path)[50][0], path.stat().st_size - start)
    with pytest.raises(UnreadablePhotoError, match="of its 100 frames are damaged"):
        samples(path)


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mp4", "libx264", {"movflags": "faststart"}),
        ("a.mp4", "libx264", {"movflags": "frag_keyframe+empty_moov"}),
        ("a.mkv", "libx264", {}),
        ("a.avi", "mpeg4", {}),
        ("a.wmv", "mpeg4", {}),
        ("a.ts", "libx264", {}),
        ("a.mts", "libx264", {}),
        ("a.mpg", "mpeg2video", {}),
    ],
)
def test_a_file_cut_in_half_gives_what_it_has_and_then_fails(tmp_path, name, codec, options):
    path = save_clip(tmp_path / name, range(125), codec, **options)
    whole, given = samples(path), []
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 + 1])
    with pytest.raises(UnreadablePhotoError, match="cut short after 2"):
        given.extend((photo.time, number_of(photo.source)) for photo in frames(path, 1))
    assert (len(whole) >= 5, given) == (True, whole[:3])


def test_a_transport_stream_cut_between_packets_shows_it_in_its_last_frame(tmp_path):
    path = save_clip(tmp_path / "a.ts", range(50), "mpeg2video")
    path.write_bytes(path.read_bytes()[: packets_of(path)[30][0] + 2 * 188])
    with pytest.raises(UnreadablePhotoError, match="cut short"):
        samples(path)


def test_a_webm_without_a_duration_is_whole_and_is_spread_over(tmp_path):
    path = save_clip(tmp_path / "a.webm", range(75), "libvpx", live="1")
    assert (spread(path), samples(path)) == ([0, 25, 50], [(0, 0), (1, 25), (2, 50)])


@pytest.mark.parametrize("name", ["a.mp4", "a.mts"])
def test_pixels_are_made_square_before_a_frame_is_turned(tmp_path, name):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)
        stream.set_display_rotation(90)  # Which a transport stream cannot hold.

    path = save_clip(tmp_path / name, [1], prepare=widen)
    shape = (240, 48, 3) if name == "a.mp4" else (48, 240, 3)
    assert next(frames(path, 1)).source.shape == frame_at(path, 0).shape == shape


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("mirrored", [False, True])
def test_all_eight_display_tags_are_honoured(tmp_path, turns, mirrored):
    path = save_clip(tmp_path / "a.mp4", [3], prepare=lambda s: s.set_display_rotation(90 * turns, mirrored))
    turned = np.rot90(numbered(3), turns).astype(int)
    assert abs(frame_at(path, 0) - (turned[:, ::-1] if mirrored else turned)).mean() < 12


def test_any_rate_above_the_videos_takes_every_frame(tmp_path):
    assert len(samples(save_clip(tmp_path / "a.mp4", range(60)), 1e308)) == 60


def test_a_tag_that_is_not_utf_8_does_no_harm(tmp_path):
    path = save_clip(tmp_path / "a.mp4", [0], "mpeg4", tags={"title": "cafQ!"})
    assert b"cafQ!" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"cafQ!", b"caf\xe9!"))
    assert len(list(frames(path, 1))) == 1
