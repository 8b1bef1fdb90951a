# @package _global_
# Errors against wells for every strategy: 20 variables, 10 reagents, up to 4 in a well.
# The paper's algorithm needs far more wells to compare; add them to the same study with
#   planner study experiment=efficiency strategy=itani budget.wells=240,480
defaults:
  - override /network: cascade
  - override /oracle: flow

name: efficiency
replicates: 50
shelf:
  abundance_share: 0.3

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      budget.wells: 12,24,48,96
      strategy: adaptive,random,separating,singles,itani
