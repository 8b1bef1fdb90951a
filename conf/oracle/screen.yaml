# @package _global_
# A pooled screen has guides for every gene, so this sets the shelf as well.
shelf:
  reagent_share: 1.0
  guides: 2
oracle:
  _target_: planner.oracles.screen.lab.screen_lab
  readout: counts
  cells_per_well: ${panel_or:cells_per_well,50}
  strength: [0.5, 1.2]
  saturation: true
  intrinsic_sd: [0.2, 0.4]
  burst_cv: [0.2, 0.7]
  protein_share: 0.3
  programme_share: 0.3
  cycle_sd: 0.3
  stress_sd: 0.3
  median_count: 1.5
  expression_sd: 1.4
  library_sd: 0.35
  unmodelled: 0.7
  inhibition: [0.6, 0.95]
  dead_guides: 0.1
  missed: 0.15
  off_targets: 0.02
  doublets: 0.02
  lane_cells: 10000
  lane_sd: 0.05
  batch_sd: 0.15
