# Each update of the baseline adds an entry. `mono3d trend` shows them side by side.

- number: 1
  label: roi0_release
  date: 2027-01-04
  model: 066822a91152cc8c
  test_set: b8efcc9c4168b721
  cases: 8
  frames: 32
  labels: 1098
  figures:
    map_allpoint: 0.870002
    recall: 0.836066
    precision: 0.996743
    longitudinal_mean/vehicle: 1.03758
    longitudinal_mean/pedestrian: 0.516017
    longitudinal_mean/bicycle: 0.700714
    longitudinal_mean/rider: 0.841063
    lateral_mean/vehicle: 0.127655
    lateral_mean/pedestrian: 0.151621
    lateral_mean/bicycle: 0.107643
    lateral_mean/rider: 0.127969
    heading_mean_strict/vehicle: 0.132486
    heading_mean_strict/pedestrian: 0.204265
    heading_mean_strict/bicycle: 0.0425714
    heading_mean_strict/rider: 0.249818
    fp_per_1000_frames: 93.75
    lead_miss_rate: 0.15625
    phantom_lead_rate: 0.0
    flicker_rate: 0.247863
    longitudinal_jitter_mean: 1.03028
    first_found_delay_mean: 0.215054
