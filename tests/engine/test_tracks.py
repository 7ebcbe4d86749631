import numpy as np
import pytest

from pytest_mono3d.data.boxes import Labels
from pytest_mono3d.data.frames import Case, CaseFrames
from pytest_mono3d.matching.tracks import frame_order, link_tracks

from ..synthetic.road import CLASSES_3D, make_clip

# A clip is an array with a row for each label.
FRAME, ID, CLASS, BOX, SOLID = 0, 1, 2, slice(3, 7), slice(7, 14)


def synthetic(seed, frames):
    clip = make_clip(np.random.default_rng(seed), frames, 20)
    solid = np.column_stack([clip.centre, clip.size, clip.yaw])
    solid[clip.kind >= CLASSES_3D] = np.nan
    return np.column_stack([clip.frame, clip.track, clip.kind, clip.box, solid])


def flat(*labels):
    """From (frame, id, class, left edge): 2D labels of 100 by 100 pixels."""
    return np.array([[f, i, c, x, 0, x + 100, 100, *[np.nan] * 7] for f, i, c, x in labels])


def shuffled(clip, seed):
    clip, frames = clip.copy(), clip[:, FRAME].astype(int)
    clip[:, FRAME] = np.random.default_rng(seed).permutation(frames.max() + 1)[frames]
    return clip[np.argsort(clip[:, FRAME], kind="stable")]


def tracks_of(*clips, ids=False, in_3d=True, names=None, is_clip=True):
    sizes = [int(clip[:, FRAME].max()) + 1 for clip in clips]
    cases = [CaseFrames(Case("a", (), is_clip), names or list(map(str, range(n)))) for n in sizes]
    rows = np.concatenate(clips)
    first_frame = np.repeat(np.cumsum(sizes) - sizes, list(map(len, clips)))
    has_3d = ~np.isnan(rows[:, SOLID][:, 0]) & in_3d
    labels = Labels(
        frame=(rows[:, FRAME] + first_frame).astype(np.int32),
        type=rows[:, CLASS].astype(np.int16),
        box=rows[:, BOX],
        has_3d=has_3d,
        box3d=rows[has_3d, SOLID],
        faces=np.full((has_3d.sum(), 4, 3), np.nan),
        extras={"track_id": rows[:, ID]} if ids else {},
    )
    case_of_frame = np.repeat(np.arange(len(clips)), sizes)
    return link_tracks(labels, labels.type, case_of_frame, frame_order(cases)[1])


def precision_and_recall(clips, **options):
    right = made = true = 0
    for clip in clips:
        previous = tracks_of(clip, **options).previous
        right += (clip[previous, ID] == clip[:, ID])[previous >= 0].sum()
        made += (previous >= 0).sum()
        seen = {(frame, track) for frame, track in clip[clip[:, CLASS] >= 0, :2].tolist()}
        true += sum((frame - 1, track) in seen for frame, track in seen)
    return right / made, right / true


@pytest.mark.parametrize(
    ("names", "positions", "position", "before"),
    [
        (["1", "10", "2", "3", "9"], None, [0, 4, 1, 2, 3], [-1, 4, 0, 2, -1]),
        (["f10_l", "f100_l", "f55_l"], None, [0, 2, 1], [-1, 2, 0]),
        (["a10_1", "a2_10", "a2_9"], None, [2, 1, 0], [1, 2, -1]),
        ([str(10**18 + n) for n in (0, 10, 21, 50)], None, [0, 1, 2, 3], [-1, 0, 1, -1]),
        (["a", "b", "c", "d"], [9, 0.5, 0, 1], [3, 1, 0, 2], [-1, 2, -1, 1]),
        (["only"], None, [0], [-1]),
        ([], None, [], []),
    ],
)
def test_frames_are_put_in_order_of_time(names, positions, position, before):
    ordered = frame_order([CaseFrames(Case("a"), names, positions)])
    assert [column.tolist() for column in ordered] == [position, before]


def test_frames_are_numbered_through_the_batch_and_only_clips_have_an_order():
    cases = [CaseFrames(Case("a", is_clip=is_clip), ["1", "2"]) for is_clip in (True, False, True)]
    assert frame_order(cases)[1].tolist() == [-1, 0, -1, -1, -1, 4]


def test_a_given_track_goes_on_across_a_gap_but_has_no_step_there():
    clip = flat((0, 7, 0, 0), (1, 7, 0, 900), (2, 7, 0, 0), (2, -1, 0, 0), (3, -1, 0, 0))
    tracks = tracks_of(clip, ids=True, names=["1", "2", "8", "9"])
    assert tracks.previous.tolist() == [-1, 0, -1, -1, -1]
    assert tracks.track.tolist() == [0, 0, 0, 3, 4]
    assert not tracks.linked.any()


def test_an_id_may_stand_twice_in_a_frame():
    clip = flat((0, 1, 0, 0), (0, 1, 1, 0), (1, 1, 1, 0), (1, 1, 0, 0), (1, 1, 0, 0))
    tracks = tracks_of(clip, ids=True)
    assert tracks.previous.tolist() == [-1, -1, 1, 0, -1]
    assert tracks.track.tolist() == [0, 1, 1, 0, 0]


def test_ids_hold_within_a_clip_and_a_clip_without_them_is_linked():
    given, bare = flat((0, 1, 0, 0), (1, 1, 0, 900)), flat((0, np.nan, 0, 0), (1, np.nan, 0, 20))
    tracks = tracks_of(given, bare, given, ids=True)
    assert tracks.track.tolist() == [0, 0, 2, 2, 4, 4]
    assert tracks.linked.tolist() == [False, True, False]


@pytest.mark.parametrize("ids", [True, False])
def test_a_mere_group_of_frames_has_no_tracks(ids):
    tracks = tracks_of(flat((0, 1, 0, 0), (1, 1, 0, 0)), ids=ids, is_clip=False)
    assert (tracks.previous.tolist(), tracks.track.tolist()) == ([-1, -1], [0, 1])


def test_a_track_is_named_by_its_lowest_row_whatever_the_order_of_the_frames():
    clip = flat((0, 1, 0, 40), (1, 1, 0, 0), (2, 1, 0, 20))
    tracks = tracks_of(clip, names=["10", "8", "9"])
    assert (tracks.previous.tolist(), tracks.track.tolist()) == ([2, -1, 1], [0, 0, 0])


@pytest.mark.parametrize("frames", [2, 3, 6, 40])
def test_short_clips_are_linked(frames):
    assert min(precision_and_recall([synthetic(seed, frames) for seed in range(20)])) > 0.99


def test_a_standing_camera_gives_tracks_only_in_the_true_order():
    clip = flat(*((f, i, 0, 500 * i + 8 * f * (i == 3)) for f in range(40) for i in range(4)))
    assert precision_and_recall([clip]) == (1, 1)
    assert (tracks_of(shuffled(clip, 0)).previous == -1).all()


def test_a_clip_is_linked_alike_in_any_batch():
    clips = [synthetic(0, 5), shuffled(synthetic(1, 30), 0), synthetic(2, 9)]
    together, start = tracks_of(*clips), 0
    assert together.linked.tolist() == [True, False, True]
    for clip in clips:
        assert (together.track[start : start + len(clip)] - start == tracks_of(clip).track).all()
        start += len(clip)


@pytest.fixture(scope="module")
def drives(real_clips):
    classes, clips = {"Car": 0, "Pedestrian": 1, "Cyclist": 2}, []
    for path in sorted((real_clips / "tracking/label_02").iterdir()):
        rows = [line.split() for line in path.read_text().splitlines()]
        order = (6, 7, 8, 9, 13, 14, 15, 12, 10, 11, 16)
        values = [[*row[:2], classes.get(row[2], -1), *(row[i] for i in order)] for row in rows]
        clips.append(np.array(values, float))
    return clips


@pytest.mark.parametrize("in_3d", [True, False])
def test_real_drives_are_linked_as_their_ids_say(drives, in_3d):
    assert min(precision_and_recall(drives, in_3d=in_3d)) > (0.999 if in_3d else 0.98)


@pytest.mark.parametrize("in_3d", [True, False])
def test_real_drives_in_shuffled_order_get_no_tracks(drives, in_3d):
    tracks = tracks_of(*(shuffled(clip, seed) for seed, clip in enumerate(drives)), in_3d=in_3d)
    assert not tracks.linked.any()
    assert (tracks.previous == -1).all()
