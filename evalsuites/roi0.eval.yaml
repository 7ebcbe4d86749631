# A release gate in YAML, for the wide model, on synthetic data. To watch it stop a worse model:
#   pytest evalsuites/roi0.eval.yaml --mono3d-det-path=evalsuites/data/synthetic/roi0_candidate
extends: configs/roi0.yaml

baseline: {name: release}   # baselines/models/release/roi0.npz
snapshot: true              # baselines/reports/evalsuites/roi0.eval/report.json

gates:
  # What the product needs, whatever the last release did.
  - {metric: missing_frames, max: 0}
  - {metric: map, min: 0.60}
  - {metric: recall, class: pedestrian, distance: [0, 30], min: 0.75}
  - {metric: recall, class: [vehicle, rider], where: {height_px: {min: 25}}, min: 0.75}
  - {metric: longitudinal_p90, class: vehicle, distance: [0, 30], lateral: [-2, 2], max: 1.5}
  - {metric: heading_flip_rate, class: vehicle, cases: "*_night", max: 0.10}

  # No clip may collapse.
  - {metric: recall, class: vehicle, slices: cases, min: 0.6, min_samples: 20}

  # The car must not brake for nothing, or later than it did with the release.
  - {metric: phantom_lead_rate, max: 0.01}
  - {metric: lead_miss_rate, max_regression: 0.01, confidence: 0.99}

  # No worse than the release. 3D errors are compared on the objects that both models found,
  # so the second gate limits how many objects a model may lose.
  - {metric: map_allpoint, max_regression: 0.02}
  - {metric: lost_fraction, class: vehicle, max: 0.15}
  - {metric: longitudinal_mean, class: vehicle, max_regression: 5%}

  # Search every class, range, lane and clip for a loss that chance does not explain.
  - {metric: recall, slices: all, max_regression: 0.03}
  - {metric: fp_per_1000_frames, slices: all, max_regression: 10%}
  - {metric: [longitudinal_mean, lateral_mean], slices: all, max_regression: 5%}
  - {metric: [flicker_rate, longitudinal_jitter_mean], slices: all, max_regression: 10%}
