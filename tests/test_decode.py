import gc
import json
import shutil
from fractions import Fraction

import av
import numpy as np
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import clipglot
from clipglot.core.errors import InputError
from clipglot.video import decode
from clipglot.video.sampling import sample_times


def numbers(frames):
    """Each test frame shows its number as ten bits across its middle."""
    _, height, width, _ = frames.shape
    bits = frames[:, height // 2, ((np.arange(10) + 0.5) * width / 10).astype(int)].mean(-1) > 128
    return (bits << np.arange(10)).sum(1).tolist()


def write_video(path, count, codec="h264", options=None, audio_seconds=0, **container_options):
    with av.open(str(path), "w", options=container_options) as container:
        stream = container.add_stream(codec, rate=25, options=options or {})
        stream.cctx.width, stream.cctx.height, stream.cctx.bit_rate = 160, 48, 400_000
        sound = (
            container.add_stream("mp2" if path.suffix != ".mp4" else "aac", rate=32000)
            if audio_seconds
            else None
        )
        for number in range(count):
            row = np.repeat(number >> np.arange(10) & 1, 16).astype(np.uint8) * 255
            frame = av.VideoFrame.from_ndarray(np.tile(row[None, :, None], (48, 1, 3)), format="rgb24")
            frame.pts, frame.time_base = number, Fraction(1, 25)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
        if sound:
            silence = av.AudioFrame.from_ndarray(
                np.zeros((1, 32000 * audio_seconds), np.int16), layout="mono"
            )
            silence.sample_rate, silence.pts = 32000, 0
            container.mux([*sound.encode(silence), *sound.encode()])
    return path


def test_awkward_files_give_their_frames_and_broken_ones_an_error(data):
    for name, expected in json.loads((data / "clips/expected.json").read_text(encoding="utf-8")).items():
        if expected.get("broken"):
            with pytest.raises(InputError, match=name):
                clipglot.sample_frames(data / "clips" / name)
            continue
        frames = clipglot.sample_frames(data / "clips" / name)
        assert (numbers(frames), [frames.shape[2], frames.shape[1]]) == (
            expected["frames"],
            expected["size"],
        ), name
        assert np.abs(frames[0, 10, 10] - np.array([220, 30, 30])).max() < 6, name


FORMS = [
    ("mp4", "h264", {"x264-params": "keyint=12:open-gop=1:scenecut=0:b-adapt=0"}),
    ("mkv", "h264", {"x264-params": "keyint=10:intra-refresh=1"}),
    ("ts", "h264", {"g": "15"}),
    ("flv", "h264", {"g": "15"}),
    ("avi", "h264", {"g": "15"}),
    ("h264", "h264", {"g": "15"}),
    ("mp4", "hevc", {"x265-params": "keyint=12:log-level=none:temporal-layers=3"}),
    ("avi", "mpeg4", {"bf": "2"}),
    ("mpg", "mpeg2video", {"bf": "2"}),
    ("webm", "libvpx", {"g": "20", "auto-alt-ref": "1"}),
    ("wmv", "wmv2", {}),
]


@pytest.mark.parametrize(("suffix", "codec", "options"), FORMS)
@settings(max_examples=5)
@given(count=st.integers(4, 90), wanted=st.integers(1, 16))
def test_uniform_frames_are_the_centres_of_equal_spans(
    tmp_path_factory, suffix, codec, options, count, wanted
):
    path = write_video(tmp_path_factory.mktemp("video") / f"a.{suffix}", count, codec, options)
    expected = ((np.arange(wanted) + 0.5) * count / wanted + 0.025).astype(int)
    assert numbers(clipglot.sample_frames(path, wanted)) == expected.tolist()


def test_skipping_frames_changes_no_pixel(data, monkeypatch):
    paths = [
        data / "videos" / name for name in ("bikes.mp4", "h265_10bits.mp4", "flower.webm", "nasa_13013.mp4")
    ]
    quick = [clipglot.sample_frames(path) for path in paths]
    monkeypatch.setattr(decode, "_KEPT_IN_MEMORY", 0)
    np.testing.assert_equal([clipglot.sample_frames(path) for path in paths], quick)
    monkeypatch.setattr(decode, "_try_shortcut", lambda *_: None)
    np.testing.assert_equal([clipglot.sample_frames(path) for path in paths], quick)


def test_the_per_second_rule_and_time_ranges(tmp_path):
    path = write_video(tmp_path / "a.mp4", 110)
    assert numbers(clipglot.sample_frames(path, 12, "per-second")) == [0, 25, 50, 75, 100]
    assert numbers(clipglot.sample_frames(path, 2, start=1, end=3)) == [37, 62]
    assert sample_times(30, 4, "per-second").tolist() == [0, 9, 19, 29]
    with pytest.raises(InputError, match=r"lasts 4\.4 seconds"):
        clipglot.sample_frames(path, start=5)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi"])
def test_longer_sound_is_ignored_and_half_a_file_is_refused(tmp_path, suffix):
    assert numbers(clipglot.sample_frames(write_video(tmp_path / f"a.{suffix}", 50, audio_seconds=6), 2)) == [
        12,
        37,
    ]
    path = write_video(
        tmp_path / f"b.{suffix}", 400, **({"movflags": "faststart"} if suffix == "mp4" else {})
    )
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 7 // 10])
    with pytest.raises(InputError, match="cut short"):
        clipglot.sample_frames(path)


def test_a_playlist_under_a_videos_name_opens_nothing_else(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(write_video(tmp_path / "private.mp4", 10), "concat:a.mp4")
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile private.mp4\n")
    assert numbers(clipglot.sample_frames("concat:a.mp4", 1)) == [5]
    with pytest.raises(InputError, match="not a video"):
        clipglot.sample_frames("list.mp4")


def test_two_thousand_opens_leak_nothing(tmp_path):
    good, cut = write_video(tmp_path / "a.mp4", 6), write_video(tmp_path / "cut.mkv", 200)
    cut.write_bytes(cut.read_bytes()[:2500])
    (tmp_path / "text.mp4").write_text("<html>")

    def usage_after(rounds):
        for _ in range(rounds):
            clipglot.sample_frames(good, 3)
            clipglot.sample_frames(good, 1)
            for broken in (cut, tmp_path / "text.mp4"):
                with pytest.raises(InputError):
                    clipglot.sample_frames(broken)
        return psutil.Process().num_fds(), psutil.Process().memory_info().rss

    gc.collect()
    (descriptors, memory), (later_descriptors, later_memory) = usage_after(25), usage_after(500)
    assert later_descriptors <= descriptors
    assert later_memory - memory < 20e6


def test_a_title_in_another_encoding_does_no_harm(tmp_path, videos):
    original = next(videos[0].iterdir())
    whole = original.read_bytes()
    assert b"Lavf" in whole
    (tmp_path / "a%d.mp4").write_bytes(whole.replace(b"Lavf", "标题".encode("gbk")))
    np.testing.assert_array_equal(
        clipglot.sample_frames(tmp_path / "a%d.mp4"), clipglot.sample_frames(original)
    )
