# Each update of the baseline adds an entry. `mono3d trend` shows them side by side.

- number: 1
  label: roi1_release
  date: 2027-01-04
  model: ae3bb7087283abe0
  test_set: 8c7ddd94d1fd70ed
  cases: 8
  frames: 32
  labels: 1203
  figures:
    map_allpoint: 0.902279
    recall: 0.835411
    precision: 0.988201
    longitudinal_mean/vehicle: 0.690511
    longitudinal_mean/pedestrian: 0.724465
    longitudinal_mean/bicycle: 0.816556
    longitudinal_mean/rider: 0.766054
    lateral_mean/vehicle: 0.124366
    lateral_mean/pedestrian: 0.116871
    lateral_mean/bicycle: 0.0764444
    lateral_mean/rider: 0.114459
    heading_mean_strict/vehicle: 0.138257
    heading_mean_strict/pedestrian: 0.0445545
    heading_mean_strict/bicycle: 0.0564444
    heading_mean_strict/rider: 0.0387027
    fp_per_1000_frames: 375.0
    lead_miss_rate: 0.09375
    phantom_lead_rate: 0.0
    flicker_rate: 0.260045
    longitudinal_jitter_mean: 0.699853
    first_found_delay_mean: 0.257329
