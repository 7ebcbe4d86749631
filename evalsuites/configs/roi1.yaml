# The long-range model: a 704 x 352 crop about the horizon, at full resolution.
extends: common.yaml

dataset:
  det_path: ../data/synthetic/roi1_release

roi_gt: {enabled: true, roi_config: [704, 352]}

baseline: {name: release}   # baselines/models/release/roi1.npz
