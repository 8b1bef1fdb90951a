# @package _global_
# Figure 6 of Itani et al. (2010): correct, inverted and added edges on Figure 4, by samples in each
# condition, beside plain Bayesian-network learning from the same wells.
name: figure6
replicates: 50

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      oracle.cells_per_well: 1000,2000,4000
      strategy: itani-probed,itani-given
      learner: own,bayesian-network
