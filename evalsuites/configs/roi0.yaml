# The wide model: a 1920 x 960 crop about each camera's horizon.
extends: common.yaml

dataset:
  det_path: ../data/synthetic/roi0_release

roi_gt: {enabled: true, roi_config: [1920, 960]}
