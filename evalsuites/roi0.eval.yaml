# A release gate in YAML, on synthetic data. To watch it stop a worse model:
#   pytest evalsuites/roi0.eval.yaml --mono3d-det-path=evalsuites/data/synthetic/roi0_candidate
extends: configs/roi0.yaml

baseline: {name: release}   # baselines/models/release/roi0.npz
snapshot: true              # baselines/reports/evalsuites/roi0.eval/report.json

gates:
  # What the product needs, whatever the last release did.
  - {metric: missing_frames, max: 0}
  - {metric: map, min: 0.60}
  - {metric: recall, class: pedestrian, distance: [0, 30], min: 0.75}
  - {metric: longitudinal_p90, class: vehicle, distance: [0, 30], lateral: [-2, 2], max: 1.5}
  - {metric: heading_flip_rate, class: vehicle, cases: "*_night", max: 0.10}

  # No clip may collapse.
  - {metric: recall, class: vehicle, cases: each, min: 0.6, min_samples: 20}

  # No worse than the release. 3D errors are compared on the objects that both models found.
  - {metric: map_allpoint, max_regression: 0.02}
  - {metric: lost_fraction, class: vehicle, max: 0.15}
  - {metric: longitudinal_mean, class: vehicle, max_regression: 5%}

  # Single ranges are noisy: a breach fails only if the clips bear it out.
  - {metric: longitudinal_mean, class: vehicle, distance: each, max_regression: 5%, confidence: 0.95}
