import numpy as np

from models.pose import Keypoint, Pose


def test_pose_is_none_when_only_one_keypoint_is_confident():
    keypoints = np.zeros((len(Keypoint), 3))
    keypoints[Keypoint.NOSE] = 1
    assert Pose.from_detection(keypoints) is None
