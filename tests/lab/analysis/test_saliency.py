import numpy as np

from game.lab.analysis.saliency import compute_occlusion_saliency


class TwoPixelQFunction:
    """One pixel changes the difference of its Q-values. The other raises both equally."""

    def compute_q_values(self, observations):
        advantage = 0.5 * observations[:, 0, 9, 5]
        value = observations[:, 3, 20, 12]
        return np.column_stack([value, value + advantage]).astype(np.float32)


def test_only_the_patch_that_changes_the_q_difference_is_salient():
    frames = np.full((4, 32, 16), 100, np.uint8)
    *pauses, saliency = compute_occlusion_saliency(TwoPixelQFunction(), frames)
    expected = np.zeros((32, 16))
    expected[8:10, 4:6] = 50
    assert (saliency == expected).all()
    assert len(pauses) > 1
    assert (frames == 100).all()
