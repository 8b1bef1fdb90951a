_target_: planner.oracles.simulators.enzyme_lab
readout: continuous
cells_per_well: ${panel_or:cells_per_well,1000}
instrument: flow
strength: [0.9, 1.4]
and_share: 0.6
culture_sd: 0.05
time_scale: null  # by default, one that suits the times
speed_spread: 10
desensitisation: 0.0
inhibition: [0.8, 0.97]
off_targets: 0.0
well_sd: 0.06
batch_sd: 0.15
noise: [0.08, 0.2]
background: [0.01, 0.05]
loading_sd: 0.05
size_sd: 0.25
autofluorescence: [0.02, 0.1]
spread: [0.03, 0.1]
strays: 0.0
