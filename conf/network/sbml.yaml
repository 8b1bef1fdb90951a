_target_: planner.oracles.networks.SbmlModel
path: ???
species: null  # by default, one active form of each protein
fixed: {}      # such as +network.fixed.EGF=10
