# What every model is evaluated with. Paths are relative to this file.
dataset:
  gt_path: ../data/synthetic/gt

image: {width: 1920, height: 1080}

model:
  input_size: 704
  min_box_size_at_input_scale: 8   # labels that shrink below 8 px in the network's input are dropped

matching: {iou_threshold: 0.5}

metrics_2d: {conf_threshold: 0.4, ap_method: 11point}

metrics_3d:
  heading_tolerance: both
  distance_ranges: [[0, 20], [20, 40], [40, 60], [60, 120]]
  lateral_distance_ranges: [[-12, -2], [-2, 2], [2, 12]]
